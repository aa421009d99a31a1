# Our real-time student on KDOSS-Net's task.
classes: [soil, crop, weed]
input_size: [1024, 768]
limited_view: fixed
folds: 2
student:
  encoder: convnext_atto.d2_in1k
  half_resolution_context: true
  detail_width: 16
  pixel_gate: true
  head_slopes: true
  dense_decoder: true
  crop_size: [448, 448]
  batch_size: 5
  paste: 0.3
  optimiser: muon
  muon_rate: 0.005
  learning_rate: 0.005
  steps: 2000
