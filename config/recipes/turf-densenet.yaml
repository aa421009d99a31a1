base: turf
teacher: {encoder: densenet201.tv_in1k}
student: {encoder: densenet121.tv_in1k}
