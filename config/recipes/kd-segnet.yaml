# "KD-SegNet: Efficient Semantic Segmentation Network with Knowledge Distillation Based on Monocular Camera".
# Settings marked "ours" are not given in the paper.
classes: [soil, crop, weed]
input_size: [640, 480]  # Ours.
teacher: &pspnet
  architecture: pspnet
  encoder: resnet152.a1_in1k
  width: 512
  crop_size: null
  augment: blur
  loss: ce
  optimiser: adam
  epochs: 30
  batch_size: 8  # Ours.
  learning_rate: 0.001  # Ours, as is the next.
  encoder_rate_factor: 0.3
student:
  <<: *pspnet
  encoder: resnet18.a1_in1k
  width: 128
distillation:  # The values are ours.
  method: soft-targets
  temperature: 4
  weight: 0.5
  label_weight: 0.5
compression:
  prune: 0.5  # Ours.
  int8: true
