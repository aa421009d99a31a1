# `field`, with a rig and a crop that the seed draws from the range in docs/simulation.md. `--set` fixes any of them.
layout: field
row_length_m: 10
people: 1
draw_rig: true
boundary: true
bumps_m: 0.012
wheel_slip: 0.1
changing_light: true
time_limit_s: 300
model: field
camera:
  forward_m: 0.1
body:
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
