# The shipped `hall` model. docs/training.md has the commands that rebuild it.
classes: [floor, obstacle, person]
teacher:
  encoder: convnext_atto.d2_in1k
  width: 64
  detail_width: 32
  batch_size: 6
  steps: 1500
  learning_rate: 0.004
  encoder_rate_factor: 0.1
student:
  encoder: mobilenetv4_conv_small.e2400_r224_in1k
  balance: 0.5
  any_colour: true
  batch_size: 6
  steps: 5000
  learning_rate: 0.006
  encoder_rate_factor: 0.07
# The student passes its teacher, so it finishes alone, and without the lift that makes it see too many people.
refined:
  head_slopes: true
  any_colour: true
  crop_size: [384, 256]
  batch_size: 6
  steps: 5000
  learning_rate: 0.003
  encoder_rate_factor: 0.1
distillation:
  weight: 0.3
training_data: Frames rendered in Gazebo. It has seen no real image.
licence: Apache-2.0
