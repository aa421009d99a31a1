# Our student from ImageNet weights, with 30 labelled photos. Trained alone, it labels the rest, and DINOv2 corrects it.
base: finetune
classes: [soil, crop, weed]
rehearse: false
max_labels: 30
teacher: &fresh
  start: ""
  crop_size: [320, 320]
  batch_size: 6
  muon_rate: 0.006
  learning_rate: 0.005
  encoder_rate_factor: 0.08
  steps: 1000
student: *fresh
distillation:
  baseline: true
training_data: ""
licence: ""
