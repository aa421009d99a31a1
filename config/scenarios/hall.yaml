# Across a 20 × 20 m hall, while two people walk its width in opposite directions.
layout: hall
people: 2
map: true
model: hall
body:
  max_speed_mps: 1.2  # Near walking pace, so that a person on a collision course stays within the camera's view.
  max_accel_mps2: 1.5
planning:
  margin_m: 0.08
