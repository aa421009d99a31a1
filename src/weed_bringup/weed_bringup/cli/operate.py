"""weed robot, console, arm and goal: a robot with no `ros2` command."""

import math
from pathlib import Path
from typing import Annotated

import typer

from weed_bringup.cli.common import ROS, Json, Overrides, app, invite, needs, show
from weed_core.errors import InputError

RobotFile = Annotated[str, typer.Argument(metavar="ROBOT", help="The robot file.")]


@app.command()
def robot(
    file: RobotFile,
    out: Annotated[Path | None, typer.Option(help="The folder for the logs.  [default: a new one in runs/]")] = None,
    record: Annotated[bool, typer.Option("--record", help="Write a bag that replays.")] = False,
    sim_time: Annotated[bool, typer.Option("--sim-time", help="Follow /clock.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Run the robot's nodes, as robot.launch.py does, until Ctrl-C. If one exits, all stop, and the status is 1.

    Example: weed robot my-robot.yaml --record
    """
    from weed_bringup.robot import load_robot
    from weed_bringup.runner import run_graph
    from weed_bringup.starting import prepare_robot

    graph = prepare_robot(load_robot(file, overrides or []), out, record=record, sim_time=sim_time)
    invite(as_json, graph.invitation)
    crashed = run_graph(graph)
    text = "A node exited, so all have stopped." if crashed else "Stopped."
    show(as_json, {"crashed": crashed, "out": str(graph.out)}, f"{text} Logs: {graph.out / 'logs'}")
    raise typer.Exit(1 if crashed else 0)


@app.command()
def console(
    file: RobotFile,
    new_secret: Annotated[bool, typer.Option("--new-secret", help="Make every phone pair again.")] = False,
    sim_time: Annotated[bool, typer.Option("--sim-time", help="Follow /clock.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Print the address of the operator's page, and serve it until Ctrl-C unless the robot does so already.

    Example: weed console my-robot.yaml --set console.host=0.0.0.0
    """
    from dataclasses import replace

    from weed_bringup.paths import new_run_folder
    from weed_bringup.robot import load_robot
    from weed_bringup.runner import run_graph
    from weed_bringup.starting import prepare_console
    from weed_console import pairing

    robot = load_robot(file, overrides or [])
    folder = pairing.folder_of(robot.console)
    if new_secret:
        pairing.forget_secret(folder)
    addresses = {"addresses": pairing.addresses(robot.console)}
    if (claim := pairing.claim(folder)) is None:
        show(as_json, addresses, pairing.invitation(robot.console))
        return
    claim.close()
    graph = prepare_console(robot, new_run_folder("console").resolve(), sim_time)
    show(as_json, addresses, graph.invitation)
    if run_graph(replace(graph, last="console")):
        raise InputError((graph.out / "logs" / "console.log").read_text(errors="replace").strip().rpartition("\n")[2])


@app.command()
def arm(
    file: RobotFile,
    off: Annotated[bool, typer.Option("--off", help="Disarm it.")] = False,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Arm a running robot, or disarm it.

    Example: weed arm my-robot.yaml
    """
    from weed_bringup.robot import load_robot

    namespace = load_robot(file, overrides or []).namespace
    with needs(ROS):
        from weed_bringup.nodes.orders import call
    _report(as_json, *call(namespace, "arm", not off))


@app.command(context_settings={"ignore_unknown_options": True})  # So that -1.5 is a number.
def goal(
    file: RobotFile,
    x: Annotated[float, typer.Argument(help="Metres ahead, or along the frame's x.")],
    y: Annotated[float, typer.Argument(help="Metres to the left, or along the frame's y.")] = 0.0,
    frame: Annotated[str, typer.Option(help="Such as odom or map.")] = "base_link",
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Send a running robot to a point. The command returns as soon as the planner has answered.

    Example: weed goal my-robot.yaml 2 0
    """
    from weed_bringup.robot import load_robot
    from weed_core.geometry import Pose2

    if not (math.isfinite(x) and math.isfinite(y)):
        raise InputError("A goal is two finite numbers, in metres.")
    namespace = load_robot(file, overrides or []).namespace
    with needs(ROS):
        from weed_bringup.nodes.orders import send_goal
    _report(as_json, *send_goal(namespace, Pose2(x, y), frame))


def _report(as_json: bool, success: bool, message: str) -> None:
    show(as_json, {"success": success, "message": message}, message)
    raise typer.Exit(0 if success else 1)
