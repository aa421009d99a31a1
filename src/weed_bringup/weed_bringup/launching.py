"""Turns a graph into launch actions, for the files in launch/. Only a full ROS install has `launch`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction, Shutdown
from launch.conditions import IfCondition
from launch_ros.actions import Node

from weed_bringup.graph import Graph

SHARED = {
    "set": ("", "KEY=VALUE settings, separated by spaces."),
    "out": ("", "The folder for the results; by default a new one in runs/."),
}


def describe(
    arguments: Mapping[str, tuple[str | None, str]], start: Callable[[dict[str, Any]], list[Any]]
) -> LaunchDescription:
    """`arguments` have a default and a description. `start` gets their values: flags as bool, and `out` as a path."""

    def begin(context: Any) -> list[Any]:
        given = dict(context.launch_configurations)
        flags = {
            name: IfCondition(given[name]).evaluate(context)
            for name, (default, _) in arguments.items()
            if default == "false"
        }
        return start(given | flags | {"out": Path(given["out"]).expanduser() if given["out"] else None})

    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in {**arguments, **SHARED}.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=begin)])


def actions(graph: Graph) -> list[Any]:
    shared = {"additional_env": graph.environment, "output": "screen"}
    if graph.invitation:
        print(graph.invitation, flush=True)
    domain = graph.environment.get("ROS_DOMAIN_ID")
    return [
        LogInfo(msg=f"Results: {graph.out}." + f" To watch, set ROS_DOMAIN_ID={domain}." * bool(domain)),
        *(ExecuteProcess(cmd=command, name=name, **shared) for name, command in graph.programs.items()),
        *(
            Node(
                package=node.package,
                executable=node.name,
                namespace=node.namespace or None,
                remappings=list(node.remappings.items()),
                parameters=[node.parameters],
                on_exit=Shutdown() if node.name in (graph.last, "bridge") else None,
                sigterm_timeout="60",  # Reports and bags are written on the way out.
                **shared,
            )
            for node in graph.nodes
        ),
    ]
