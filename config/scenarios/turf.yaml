# The sprayer covers a lawn in stripes, and sprays the tiles that a tile classifier calls weedy. That model knows no
# obstacles, so a lidar clears the way.
layout: turf
row_length_m: 6
weeds_per_m2: 1.5
people: 0
sensor: both
boundary: true
time_limit_s: 300
model: turf
camera:
  forward_m: 0.1
  height_m: 0.8
  pitch_rad: 1.2
body:
  footprint_m: [[0.1, 0.85], [-0.7, 0.85], [-0.7, -0.85], [0.1, -0.85]]  # It drives on its front wheels.
  track_m: 1.5
  max_speed_mps: 1.0
  max_turn_radps: 1.0
mapping:
  size_m: 12.0
  range_m: 3.0
  risk_zone_m: 0.3
  plants: true
planning:
  max_steering_radps: 1.0
  samples: 30
coverage:
  pattern: stripes
boom:
  nozzles: 34
  forward_m: -0.12
treatment:
  min_confidence: 0.3
