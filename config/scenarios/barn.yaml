# The BARN challenge: 10 m through tight clutter, with no map. `--set world=FILE.csv` takes one of its worlds.
layout: barn
people: 0
sensor: lidar
time_limit_s: 100
base_accel_mps2: 10
model: hall
camera:
  height_m: 0.8
  pitch_rad: 0.8
body:
  max_speed_mps: 1.4
  max_turn_radps: 2.0
  max_accel_mps2: 3.0
  max_brake_mps2: 6.0
  max_turn_accel_radps2: 8.0
mapping:
  resolution_m: 0.025
  size_m: 12.0
  range_m: 4.0
  risk_zone_m: 0.6
planning:
  risk_zone_m: 0.6
  unknown_cost: 10
  margin_m: 0.04
  camera_margin_m: 0.02
  corner_speed_mps: 1.4  # The course is closed to people.
  max_swerve_m: 0.3
  max_steering_radps: 3.0
  replan_frames: 2
