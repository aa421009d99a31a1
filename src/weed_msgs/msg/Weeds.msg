# The weeds near the robot, in the odometry frame.
std_msgs/Header header
Weed[] weeds
