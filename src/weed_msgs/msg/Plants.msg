# The weeds in one frame, in the odometry frame.
std_msgs/Header header
float64[] view  # The x, y corners of the ground that was searched.
Plant[] plants
