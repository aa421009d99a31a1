# The last stage of the shipped `hall` model: higher cameras, BARN's cylinders, and an optimiser that learns faster.
base: hall
teacher: null
refined: null
student:
  start: hall
  head_slopes: true
  balance: 0.15
  crop_size: [384, 256]
  optimiser: muon
  muon_rate: 0.006
  learning_rate: 0.003
  encoder_rate_factor: 0.1
  steps: 5700
