# What `weed adapt` trains, on the labels that it makes from the rows.
base: finetune
teacher: null
student:
  crop_size: [448, 352]
  photo_share: 0.8
  paste: 0
  harsh_light: 0.25
  upright_weights: [1, 2, 2, 1, 1.5]
  patch_stride: 3
  steps: 700
  # The encoder holds what the model knows of real people, of whom a field's frames show few.
  encoder_rate_factor: 0
  frozen_statistics: true
  optimiser: adamw
  learning_rate: 0.001
training_data: The shipped field model, fitted to its user's frames, which are model-labelled from their rows.
