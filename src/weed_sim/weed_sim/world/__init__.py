"""Worlds generated from a seed: what stands where, how it looks, and the files that Gazebo loads."""
