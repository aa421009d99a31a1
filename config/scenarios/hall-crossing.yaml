# Corner to corner of a 20 × 20 m hall, while two people cut across at an angle.
layout: hall-crossing
people: 2
map: true
model: hall
camera:
  height_m: 0.8
  pitch_rad: 0.55
body:
  max_speed_mps: 2.0  # Faster than people walk, so that one on a collision course stays within the camera's view.
  max_accel_mps2: 1.9
planning:
  margin_m: 0.08
