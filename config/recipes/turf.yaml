# Weed-or-turf tiles, after the turf paper: ResNet-101 teaches ResNet-18. The paper's sweep is
# `--set distillation.temperature=1,2,3,4,5`. Settings marked "ours" are not in its text.
task: tiles
classes: [turf, weed]
input_size: [720, 480]  # Ours: a frame is stretched to 3 × 2 tiles. The paper's 1920×1080 photos would be 8 wide.
tile_px: 240
teacher: &classifier
  architecture: tiles
  encoder: resnet101.a1_in1k
  augment: turns  # Ours, as are the rest, apart from SGD.
  loss: ce
  optimiser: sgd
  learning_rate: 0.03
  encoder_rate_factor: 1
  batch_size: 4  # Frames.
  epochs: 60
student:
  <<: *classifier
  encoder: resnet18.a1_in1k
distillation:
  temperature: 2
  weight: 0.5
  label_weight: 0.5
