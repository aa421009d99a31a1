# KDOSS-Net on a budget for one CPU core: a quarter of the width, small crops and ResNet-18 in place of VGG-19.
base: kdoss
input_size: [384, 288]
teacher: &short
  width: 16
  crop_size: [128, 128]
  class_weights: [1, 4, 2]
  schedule: cosine
  learning_rate: 0.004
  steps: 500
student: *short
outpainting:
  perceptual_encoder: resnet18.a1_in1k
  adversarial_weight: 0.005
  learning_rate: 0.0005
  steps: 150
