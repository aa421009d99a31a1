# A sprayer covers six rows, two at a time, and treats each weed once, while a person crosses.
layout: field
row_length_m: 10
people: 1
boundary: true
bumps_m: 0.012
wheel_slip: 0.1
changing_light: true
time_limit_s: 300
model: field
camera:
  forward_m: 0.1
  height_m: 0.8
  pitch_rad: 0.62
body:
  footprint_m: [[0.1, 0.85], [-0.7, 0.85], [-0.7, -0.85], [0.1, -0.85]]  # It drives on its front wheels.
  track_m: 1.5
  wheel_width_m: 0.08
  max_speed_mps: 1.0
  max_turn_radps: 1.0
mapping:
  resolution_m: 0.025
  size_m: 12.0
  range_m: 5.0
  risk_zone_m: 0.3
  plants: true
planning:
  max_steering_radps: 1.0
  person_gap_m: 1.2  # Farther than the nozzles must be from people, so that no weed is passed with them closed.
  samples: 30
boom:
  nozzles: 34
  forward_m: -0.12
