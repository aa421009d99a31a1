# The ViT paper's two networks, on a schedule that two CPU cores can finish.
base: vit-detector
teacher: &schedule
  augment: field
  paste: 0.5
  erase: 0
  optimiser: muon
  muon_rate: 0.005
  schedule: cosine
  learning_rate: 0.006
  encoder_rate_factor: 0.06
  batch_size: 12
  steps: 900
student: *schedule
