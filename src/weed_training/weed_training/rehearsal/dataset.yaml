# Frames from `weed data render rows`, one from each training world, picked for their people and obstacles.
classes: [soil, crop, weed, obstacle, person]
rendered: true
