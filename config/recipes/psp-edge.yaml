# PSPEdgeWeedNet: PSPNet with an edge branch, a boundary loss, class weights and a dense CRF.
classes: [soil, crop, weed]
input_size: [600, 600]
crf: true
student:
  architecture: psp-edge
  encoder: resnet101.a1_in1k
  width: 512
  crop_size: null
  augment: none
  loss: ce
  class_weights: [1, 2, 3]
  boundary_weight: 1  # Ours: the paper does not give it.
  optimiser: adam
  schedule: constant
  learning_rate: 0.0001
  encoder_rate_factor: 1
  batch_size: 16
  epochs: 100
