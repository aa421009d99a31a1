base: turf
teacher: {encoder: efficientnet_b5.sw_in12k_ft_in1k}
student: {encoder: efficientnet_b0.ra_in1k}
