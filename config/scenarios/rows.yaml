# 20 m between crop rows, with no map, while a person crosses.
layout: rows
people: 1
model: field
camera:
  height_m: 0.8  # Sees over more of the crop.
body:
  max_speed_mps: 1.3  # As fast as people walk, so that one on a collision course stays within the camera's view.
  max_accel_mps2: 1.5
mapping:
  resolution_m: 0.025
  size_m: 12.0
  range_m: 5.5
  risk_zone_m: 0.42
planning:
  risk_zone_m: 0.42
  margin_m: 0.035
  max_swerve_m: 0.02  # Wait for a person instead of leaving the lane.
