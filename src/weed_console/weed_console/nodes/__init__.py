"""ROS nodes, one process each. They convert and publish, and hold no logic."""
