"""Runs recordings through the stages that the nodes run, with no ROS."""
