# What a hoe must do now. Its driver lifts it when these messages stop.
std_msgs/Header header
bool lowered
float64 side_shift  # Metres to the left of its middle position.
string inhibited    # Why it is lifted.
