# The last stage of the shipped `field` model: more photos in each batch, and an optimiser that learns faster.
base: field
teacher: null
refined: null
student:
  start: field
  balance: 0
  batch_size: 8
  photo_share: 0.6
  optimiser: muon
  muon_rate: 0.004
  learning_rate: 0.002
  encoder_rate_factor: 0.2
  steps: 9000
