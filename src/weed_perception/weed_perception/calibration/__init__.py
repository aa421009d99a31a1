"""Finds the lens, and where the camera sits on the robot, from views of a printed board."""
