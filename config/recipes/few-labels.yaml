# Our student from ImageNet weights, with 30 labelled photos. A DINOv2 teacher labels the rest.
base: finetune
classes: [soil, crop, weed]
rehearse: false
max_labels: 30
student:
  start: ""
  crop_size: [320, 320]
  batch_size: 6
  muon_rate: 0.006
  learning_rate: 0.005
  encoder_rate_factor: 0.08
  steps: 1000
distillation:
  baseline: true
training_data: ""
licence: ""
