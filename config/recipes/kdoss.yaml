# "KDOSS-Net: Knowledge distillation-based outpainting and semantic segmentation network for crop and weed images".
classes: [soil, crop, weed]
input_size: [512, 512]
limited_view: fixed
folds: 2
teacher: &unet
  architecture: oposs
  width: 64
  crop_size: null
  augment: turns
  loss: ce
  optimiser: adam
  schedule: constant
  learning_rate: 0.0001
  batch_size: 4
  epochs: 400
student:
  <<: *unet
  architecture: sswo
distillation:  # The weights for CWFID. The paper takes 0.2 for BoniRob and 0.3 for rice.
  method: kdoss
  temperature: 4
  weight: 0.1
  label_weight: 0.9
