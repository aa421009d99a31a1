# A tracked person on the ground. Metres and seconds.
uint32 id
geometry_msgs/Point position
geometry_msgs/Vector3 velocity
float64 radius
float64 unseen  # The time since the last sighting.
