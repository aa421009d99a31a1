"""Labelled data, metrics, reports and benchmarks. Needs neither ROS nor torch."""
