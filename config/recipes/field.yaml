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
  steps: 10000
  learning_rate: 0.004
  encoder_rate_factor: 0.3
distillation:
  data: photos  # Rendered labels are exact, so a teacher has nothing to add to them.
training_data: >-
  Peanut data set (Tran and Phan, IEEE Access 11, 2023), training list, and frames rendered in Gazebo.
  Obstacles and people are all simulated.
licence: CC-BY-SA-4.0
