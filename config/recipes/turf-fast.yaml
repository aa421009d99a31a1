# Our small backbone on the turf paper's task. It reads the whole frame in one pass, at two thirds of the size.
base: turf
input_size: [480, 320]
tile_px: 160
teacher: null
student:
  encoder: mobilenetv4_conv_small.e2400_r224_in1k
  whole_frame: true
  width: 96
  augment: field
  zoom: 1.0
  paste: 0.25
  photo_share: 0.75
  class_weights: [1, 3]  # A missed weed costs more than a sprayed tile.
  optimiser: muon
  muon_rate: 0.003
  learning_rate: 0.002
  encoder_rate_factor: 0.2
  batch_size: 6
  steps: 3300
