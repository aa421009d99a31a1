# Our small backbone on the ViT paper's task. It has a quarter of ViT-tiny's parameters, and trains three times as fast.
base: vit-fast
teacher: null
student:
  encoder: mobilenetv4_conv_small.e2400_r224_in1k
  steps: 1100
