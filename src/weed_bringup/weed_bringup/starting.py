"""Prepares what `weed robot`, `weed console` and robot.launch.py start."""

import os
import sys
from pathlib import Path

from weed_bringup import graph
from weed_bringup.consoles import console_node
from weed_bringup.graph import Graph
from weed_bringup.paths import new_run_folder
from weed_bringup.robot import RecorderSettings, Robot, node_settings, refusal, remappings
from weed_console import pairing
from weed_core.errors import InputError


def prepare_robot(robot: Robot, out: Path | None = None, *, record: bool = False, sim_time: bool = False) -> Graph:
    vision = graph.checked_vision(robot)
    robot.camera.lens()
    if robot.safety.armed and not sim_time:
        raise InputError("A real robot starts disarmed. Take safety.armed out of its file, and call the arm service.")
    if robot.boom.nozzles and not (robot.mapping.plants and robot.treatment.log):
        raise InputError("A robot with nozzles needs mapping.plants, and a file in treatment.log.")
    out = (out or new_run_folder("robot")).resolve()
    settings = node_settings(robot, refusal(robot, vision), record)
    if record:
        if (out / "bag").exists():
            raise InputError(f"{out} already holds a bag. Choose another out.")
        recorded = graph.bag_settings(robot, robot.camera)
        settings["weed_bringup", "recorder"] = RecorderSettings(
            out=str(out / "bag"), robot=recorded, stamped=robot.twist_stamped
        )
    nodes = graph.write_nodes(out / "parameters", settings, sim_time, robot.namespace, remappings(robot))
    if robot.console.enabled:
        nodes.append(console_node(robot, out / "parameters", sim_time))
    invites = robot.console.enabled and sys.stdout.isatty()  # The secret must stay out of a service's journal.
    invitation = pairing.invitation(robot.console) if invites else ""
    return Graph(out, dds_profile() | graph.ONE_THREAD, {}, nodes, invitation=invitation)


def prepare_console(robot: Robot, out: Path, sim_time: bool) -> Graph:
    node = console_node(robot, out / "parameters", sim_time)
    return Graph(out, dds_profile() | graph.ONE_THREAD, {}, [node], invitation=pairing.invitation(robot.console))


def dds_profile() -> dict[str, str]:
    """A profile of the user's own stays in force, and so does their wish to keep ROS on this machine."""
    if any(map(os.getenv, graph.PROFILE_VARIABLES)):
        return {}
    is_local = os.getenv("ROS_LOCALHOST_ONLY") == "1" or os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE") in (
        "LOCALHOST",
        "OFF",
    )
    return graph.profile_environment("dds_sim.xml" if is_local else "dds_robot.xml")
