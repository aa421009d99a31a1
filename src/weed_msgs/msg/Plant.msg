# One frame's sighting of a weed on the ground. Metres.
geometry_msgs/Point position
float64 radius
float32[] crop  # The x, y offsets of the points near it that looked like crop.
