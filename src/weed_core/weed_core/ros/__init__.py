"""What every node shares. The only part of weed_core that imports ROS."""
