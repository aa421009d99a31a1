# Our small backbone on the turf paper's task. All the tiles of a frame go through it at once, at half size.
base: turf
teacher: null
student:
  encoder: mobilenetv4_conv_small.e2400_r224_in1k
  half_resolution_context: true
  augment: field
  optimiser: muon
  learning_rate: 0.002
  encoder_rate_factor: 0.2
  batch_size: 32
  steps: 1500
