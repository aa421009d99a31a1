"""Drives a square with Nav2's own client. Run it beside robot.launch.py, once the robot is armed."""

import rclpy
from geometry_msgs.msg import PoseStamped
from nav2_simple_commander.robot_navigator import BasicNavigator

rclpy.init()
navigator = BasicNavigator()
navigator.waitUntilNav2Active(localizer="robot_localization")
for x, y in ((1.0, 0.0), (1.0, 1.0), (0.0, 1.0), (0.0, 0.0)):
    goal = PoseStamped()
    goal.header.frame_id = "odom"
    goal.pose.position.x, goal.pose.position.y = x, y
    navigator.goToPose(goal)
    while not navigator.isTaskComplete():
        pass
    print(navigator.getResult())
