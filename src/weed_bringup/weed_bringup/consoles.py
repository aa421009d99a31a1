"""The console's node, and the commands that it runs for the operator."""

import sys
from pathlib import Path

from weed_bringup import graph
from weed_bringup.robot import RecorderSettings, Robot, node_settings, remappings
from weed_bringup.runner import node_command
from weed_console.settings import ConsoleSettings
from weed_core.files import write_json

WEED = [sys.executable, "-m", "weed_bringup"]
DRIVE_RECORDER = "drive_recorder"


def console_node(robot: Robot, folder: Path, sim_time: bool) -> graph.Node:
    """Write its parameters, and those of its errands, into `folder`."""
    rules = remappings(robot)
    recorded = RecorderSettings(out="", robot=graph.bag_settings(robot, robot.camera), stamped=robot.twist_stamped)
    (recorder,) = graph.write_nodes(
        folder / "drives", {("weed_bringup", "recorder"): recorded}, sim_time, robot.namespace, rules
    )
    write_json(folder / "robot.yaml", robot.model_dump(mode="json"))
    settings = ConsoleSettings(
        console=robot.console,
        body=robot.body,
        nodes=[name for _, name in node_settings(robot)],
        nozzles=robot.boom.nozzles,
        tank_l=robot.boom.tank_l,
        low_tank=robot.coverage.low_tank,
        low_battery=robot.coverage.low_battery,
        model=robot.model if robot.mapping.camera else "",
        log=robot.treatment.log,
        stamped=robot.twist_stamped,
        doctor=[*WEED, "doctor", str(folder / "robot.yaml"), "--json"],
        exporter=[*WEED, "field", "export"],
        recorder=[*node_command(recorder), "-r", f"__node:={DRIVE_RECORDER}"],
    )
    (node,) = graph.write_nodes(folder, {("weed_console", "console"): settings}, sim_time, robot.namespace, rules)
    return node
