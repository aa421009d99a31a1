"""ros2 launch weed_bringup robot.launch.py robot:=my-robot.yaml"""

import shlex
from pathlib import Path

from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from weed_bringup.launching import actions, describe
from weed_bringup.paths import CONFIG
from weed_bringup.robot import load_robot
from weed_bringup.starting import prepare_robot

ARGUMENTS = {
    "robot": (None, "The robot file."),
    "record": ("false", "Write a bag that replays."),
    "use_sim_time": ("false", "Follow /clock."),
    "urdf": ("", "A URDF file for robot_state_publisher, if the base does not publish its own."),
    "rviz": ("false", "Show RViz."),
}


def start(given):
    robot = load_robot(given["robot"], shlex.split(given["set"]))
    started = actions(prepare_robot(robot, given["out"], record=given["record"], sim_time=given["use_sim_time"]))
    namespace, clock = robot.namespace or None, {"use_sim_time": given["use_sim_time"]}
    if given["urdf"]:
        text = ParameterValue(Path(given["urdf"]).expanduser().read_text(encoding="utf-8"), value_type=str)
        parameters = [clock, {"robot_description": text}]
        started.append(
            Node(
                package="robot_state_publisher",
                executable="robot_state_publisher",
                namespace=namespace,
                parameters=parameters,
            )
        )
    if given["rviz"]:
        view = ["-d", str(CONFIG / "view.rviz")]
        started.append(
            Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=view, parameters=[clock])
        )
    return started


def generate_launch_description():
    return describe(ARGUMENTS, start)
