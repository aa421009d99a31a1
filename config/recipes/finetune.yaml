# Fits the shipped `field` model to your own photos.
classes: [soil, crop, weed, obstacle, person]
rehearse: true
student: &student
  start: field
  encoder: mobilenetv4_conv_small.e2400_r224_in1k
  half_resolution_context: true
  detail_width: 16
  pixel_gate: true
  head_slopes: true
  dense_decoder: true
  crop_size: [256, 448]
  batch_size: 8
  photo_share: 0.65
  paste: 0.3
  optimiser: muon
  muon_rate: 0.003
  encoder_rate_factor: 0.2
  steps: 1500
teacher:  # It trains only if there are unlabelled photos for it to label.
  <<: *student
  steps: 600
distillation:
  weight: 0
  judge: vit_small_patch14_dinov2.lvd142m
  data: photos
  baseline: false
training_data: The shipped field model, fitted to its user's photos.
licence: CC-BY-SA-4.0
