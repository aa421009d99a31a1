# Everyone who is tracked at a frame's stamp, in the odometry frame.
std_msgs/Header header
Person[] people
