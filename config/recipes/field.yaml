# The shipped `field` model. docs/training.md has the commands that rebuild it.
classes: [soil, crop, weed, obstacle, person]
teacher:
  encoder: convnext_atto.d2_in1k
  width: 64
  detail_width: 64
  steps: 2500
  encoder_rate_factor: 0.15
student:
  encoder: mobilenetv4_conv_small.e2400_r224_in1k
  half_resolution_context: true
  detail_width: 16
  pixel_gate: true
  head_slopes: true
  dense_decoder: true
  balance: 0.4
  crop_size: [256, 448]  # Nearly the full height, since a plant's size means little without its distance.
  batch_size: 9
  steps: 10500
  learning_rate: 0.005
  encoder_rate_factor: 0.08  # This encoder's weights are so small that a higher rate wipes out what it knows.
# Without the lift for rare classes, which helps early on but ends in too many weeds.
refined:
  crop_size: [256, 448]
  batch_size: 9
  steps: 5000
  learning_rate: 0.002
  encoder_rate_factor: 0.2
distillation:
  data: photos  # Rendered labels are exact, so a teacher has nothing to add to them.
training_data: >-
  Peanut data set (Tran and Phan, IEEE Access 11, 2023), training list, and frames rendered in Gazebo.
  Obstacles and people are all simulated.
licence: CC-BY-SA-4.0
