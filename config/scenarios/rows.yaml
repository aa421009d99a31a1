# 20 m between crop rows, with no map, while a person crosses.
layout: rows
people: 1
model: field
mapping:
  resolution_m: 0.025
  size_m: 12.0
  range_m: 5.0
  risk_zone_m: 0.42
planning:
  risk_zone_m: 0.42
  margin_m: 0.015
  max_swerve_m: 0.15  # Wait for a person instead of leaving the lane.
