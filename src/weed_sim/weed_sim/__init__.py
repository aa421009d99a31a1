"""Gazebo worlds, the bridge to ROS, and the referee."""
