# A short run for comparing the distillation methods: the shipped `field` model teaches a fresh student.
base: few-labels
max_labels: null
teacher: {start: field, steps: 0}
student: {crop_size: [256, 256], steps: 300}
distillation: {weight: 0.25}
