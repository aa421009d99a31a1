# A sprayer that straddles two rows, as in the `field` scenario. Its nozzles stay closed until dry_run is false.
area_closed: false
body:
  footprint_m: [[0.1, 0.85], [-0.7, 0.85], [-0.7, -0.85], [0.1, -0.85]]
  track_m: 1.5
  wheel_width_m: 0.08
  max_speed_mps: 0.3
  max_turn_radps: 0.8
  max_brake_mps2: 1.0
mapping:
  resolution_m: 0.025
  size_m: 12.0
  range_m: 5.0
  risk_zone_m: 0.3
  plants: true
planning:
  max_steering_radps: 1.0
  person_gap_m: 1.2
  samples: 30
boom:
  nozzles: 34
  forward_m: -0.12
  valve_lag_s: 0.1
treatment:
  log: ~/field.db
safety:
  dry_run: true
