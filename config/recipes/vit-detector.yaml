# The ViT paper: ResNet-50 teaches ViT-tiny to find crop and weed boxes. Settings marked "ours" are not in its text.
task: boxes
classes: [soil, crop, weed]
input_size: [224, 224]
teacher: &detector
  architecture: detector
  encoder: resnet50.a1_in1k
  width: 128  # Ours, like the whole head.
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
  weight: 0.3
  grad_cam_weight: 0.1
