# A small diff-drive robot. Copy this file and edit it: docs/deploy.md. Every key is in docs/settings.md.
namespace: ""
model: field
provider: auto
area_closed: false  # True states that no person can enter. Without that or a range sensor, the robot does not arm.
twist_stamped: false  # True if the base takes TwistStamped.
topics:
  image: camera/image_raw
  camera_info: camera/camera_info
  odom: odom
  cmd_vel: cmd_vel
camera:
  file: ""  # From `weed calibrate camera`, if the driver's camera_info is empty.
  mount: []  # From `weed calibrate ground`, if TF does not have the camera.
body:
  length_m: 0.42
  width_m: 0.33
  max_speed_mps: 0.3  # Careful, for a first drive.
  max_turn_radps: 0.8
  max_brake_mps2: 1.0
mapping:
  scan: false  # True to fuse a lidar.
