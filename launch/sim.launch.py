"""ros2 launch weed_bringup sim.launch.py scenario:=rows"""

import shlex
from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from weed_bringup.graph import prepare_simulation

ARGUMENTS = {
    "scenario": ("rows", "rows, hall, hall-crossing, or a YAML file."),
    "seed": ("", "Decides the world."),
    "set": ("", "KEY=VALUE settings, separated by spaces."),
    "out": ("", "The folder for the results; by default a new one in runs/."),
    "realtime": ("false", "Run free instead of in lock-step."),
    "gui": ("false", "Show Gazebo."),
    "overwrite": ("false", "Replace the results of an earlier run."),
}


def start(context):
    given = context.launch_configurations
    flags = {
        name: IfCondition(LaunchConfiguration(name)).evaluate(context) for name in ("realtime", "gui", "overwrite")
    }
    overrides = shlex.split(given["set"]) + ([f"seed={given['seed']}"] if given["seed"] else [])
    out = Path(given["out"]).expanduser() if given["out"] else None
    simulation = prepare_simulation(given["scenario"], None, overrides, out, **flags)
    shared = {"additional_env": simulation.environment, "output": "screen"}
    return [
        LogInfo(
            msg=f"Results: {simulation.out}. To watch, set ROS_DOMAIN_ID={simulation.environment['ROS_DOMAIN_ID']}."
        ),
        *(ExecuteProcess(cmd=command, name=name, **shared) for name, command in simulation.programs.items()),
        *(
            Node(
                package=node.package,
                executable=node.name,
                parameters=[node.parameters],
                on_exit=Shutdown() if node.name in ("referee", "bridge") else None,
                sigterm_timeout="60",  # The referee writes its report on the way out.
                **shared,
            )
            for node in simulation.nodes
        ),
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
