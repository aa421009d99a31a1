# The ViT paper: ResNet-50 teaches ViT-tiny to find crop and weed boxes. Settings marked "ours" are not in its text.
task: boxes
classes: [soil, crop, weed]
input_size: [448, 448]  # Ours, for the head. The encoders see the paper's 224 pixels.
teacher: &detector
  architecture: detector
  encoder: resnet50.a1_in1k
  half_resolution_context: true
  width: 64  # Ours, like the whole head.
  augment: rand
  erase: 0.25
  loss: ce
  optimiser: adam
  schedule: step
  epochs: 100
  batch_size: 16  # Ours, as are the next two.
  learning_rate: 0.002
  encoder_rate_factor: 0.15
student:
  <<: *detector
  encoder: vit_tiny_patch16_224.augreg_in21k_ft_in1k
  encoder_rate_factor: 0.05
  prompts: true
distillation:  # The values are ours.
  method: soft-targets
  temperature: 2
  weight: 20  # It is a mean over cells, of which few hold a plant.
  grad_cam_weight: 0.1
