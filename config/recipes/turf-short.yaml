# The turf paper on a budget for one CPU core: small tiles, a small teacher, and AdamW, since SGD learns too slowly.
base: turf
input_size: [288, 192]
tile_px: 96
teacher: &short
  encoder: efficientnet_b0.ra_in1k
  augment: field
  zoom: 1.0
  optimiser: adamw
  learning_rate: 0.002
  encoder_rate_factor: 0.3
  batch_size: 3
  steps: 220
student:
  <<: *short
  encoder: resnet18.a1_in1k
distillation:
  baseline: false
