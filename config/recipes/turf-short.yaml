# The turf paper on a budget for one CPU core: small tiles, and ResNet-50 in place of ResNet-101.
base: turf
input_size: [288, 192]
tile_px: 96
teacher: &short
  encoder: resnet50.a1_in1k
  class_weights: [1, 3]
  batch_size: 3
  steps: 150
student:
  <<: *short
  encoder: resnet18.a1_in1k
  steps: 250
distillation:
  baseline: false
