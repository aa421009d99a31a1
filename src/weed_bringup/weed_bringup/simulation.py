"""The processes of a simulation."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from weed_bringup import graph
from weed_bringup.consoles import console_node
from weed_bringup.graph import Graph
from weed_bringup.paths import CONFIG, new_run_folder
from weed_bringup.robot import Robot, load_robot, remappings
from weed_console import pairing
from weed_console.settings import Console
from weed_core import config
from weed_core.errors import InputError
from weed_core.files import named_file
from weed_core.results import Results
from weed_eval.stack import Stack
from weed_perception.mapping.feed import CameraSetup
from weed_sim.gazebo.server import private_transport, require_gazebo, server_command
from weed_sim.localiser import write_boundary
from weed_sim.rigs import draw_rig
from weed_sim.scenario import BridgeSettings, RefereeSettings, Scenario
from weed_sim.world import make_layout
from weed_sim.world.sdf import write_world

OUTPUTS = ("result.json", "report.html", "bag", "world", "logs", "parameters", "field.db", "labels", "console")
DAY_S = 86_400.0


class Mission(Stack, Scenario):
    """A scenario file: the world, and the settings of the robot that drives in it."""

    console: Console = Console()


def load_mission(scenario: str, seed: int | None, overrides: Sequence[str]) -> Mission:
    path = named_file(scenario, CONFIG / "scenarios", ".yaml", "scenario")
    given = config.parse_overrides(overrides) | ({} if seed is None else {"seed": seed})
    values = config.read_yaml(path)
    mission = config.overridden(Mission, values, given, path)
    if mission.draw_rig:
        mission = config.overridden(Mission, values, draw_rig(mission.seed) | given, path)
    sensors: dict[str, Any] = {"mapping.camera": mission.sensor != "lidar", "mapping.scan": mission.sensor != "camera"}
    if "inf_is_valid" not in mission.mapping.model_fields_set:
        sensors["mapping.inf_is_valid"] = True  # Every simulated surface returns the ray.
    if "command_delay_s" not in mission.body.model_fields_set:
        sensors["body.command_delay_s"] = mission.camera.timing.frame_s  # A command acts one frame after its image.
    world = {"world": str(Path(mission.world).expanduser().resolve())} if mission.world else {}
    swapped = {"crop_as_weed": True} if mission.fault == "swapped-classes" else {}
    return config.validate(Mission, config.with_dotted(mission.model_dump(), sensors | world | swapped), str(path))


def robot_overrides(name: str) -> list[str]:
    """Return the settings that put a robot file's body, tools and camera into a scenario."""
    robot = load_robot(name)
    values = config.flatten(robot.model_dump(include={"body", "boom", "hoe"}))
    del values["body.command_delay_s"]
    if robot.camera.mount:
        forward_m, _, height_m, _, pitch_rad, _ = robot.camera.mount
        height_m += robot.mapping.base_height_m
        values |= {"camera.forward_m": forward_m, "camera.height_m": height_m, "camera.pitch_rad": pitch_rad}
    if lens := robot.camera.lens():
        half_width = lens.size[0] / 2 / lens.focal_px[0]
        is_fisheye = lens.model == "equidistant"
        values["camera.width_px"], values["camera.height_px"] = lens.size
        values["camera.field_of_view_rad"] = 2 * (half_width if is_fisheye else math.atan(half_width))
        values["camera.fisheye"] = is_fisheye
    return [f"{key}={json.dumps(value)}" for key, value in values.items()]


def drawn_rig(mission: Mission) -> dict[str, Any]:
    """Return the settings that the seed may draw, as they are in the end."""
    values = config.flatten(mission.model_dump())
    return {key: values[key] for key in draw_rig(mission.seed)} if mission.draw_rig else {}


def check_mission(mission: Mission) -> None:
    vision = graph.checked_vision(mission)
    if vision and not (graph.knows_obstacles(mission, vision) or mission.mapping.scan):
        raise InputError(
            f"The model {mission.model} knows no obstacles, so it never calls ground free. "
            "Give it as plant_model beside a model that does, or add --set sensor=both."
        )
    if mission.is_field and not mission.mapping.plants:
        raise InputError(f"The layout {mission.layout} needs mapping.plants.")
    if mission.fault.startswith("fix-") and not mission.is_field:
        raise InputError(f"This scenario has no fix for the fault {mission.fault}.")
    if mission.fault.removeprefix("kill-") in {"weeder", "segmenter"} - {
        name for _, name in graph.robot_nodes(mission, CameraSetup())
    }:
        raise InputError(f"This scenario has no such node for the fault {mission.fault}.")


def _share_with_ros_gz(folder: Path) -> tuple[Path, graph.Node]:
    """Give the images to ros_gz_bridge. Return the topics that are left for our bridge, and that node."""
    folder.mkdir(parents=True, exist_ok=True)
    entries = yaml.safe_load((CONFIG / "bridge.yaml").read_bytes())
    theirs, ours, parameters = (folder / f"{name}.yaml" for name in ("ros_gz_topics", "topics", "ros_gz"))
    for path, wanted in ((theirs, True), (ours, False)):
        path.write_text(yaml.safe_dump([row for row in entries if (row["gz_type_name"] == "gz.msgs.Image") == wanted]))
    graph.write_parameters(parameters, {"config_file": str(theirs)})
    return ours, graph.Node("ros_gz_bridge", "parameter_bridge", parameters)


def prepare_simulation(
    scenario: str,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    out: Path | None = None,
    *,
    realtime: bool = False,
    gui: bool = False,
    console: bool = False,
    overwrite: bool = False,
    report: bool = True,
    hardware: Robot | None = None,
    has_ros_gz: bool = False,
) -> Graph:
    """Check the input, write the world and the parameter files to `out`, and return what to start.

    With `hardware`, only the simulated hardware is started, under that robot's topic names.
    """
    mission, name = load_mission(scenario, seed, overrides), Path(scenario).stem
    check_mission(mission)
    if console:
        mission = mission.model_copy(update={"time_limit_s": DAY_S, "score_masks": False})
    if gui and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise InputError("The Gazebo window needs a display, and none is set. Leave out --gui.")
    require_gazebo()
    layout = make_layout(mission, mission.body.track_m)
    out = (out or new_run_folder(f"{name}-{mission.seed}")).resolve()
    programs = {"gazebo": server_command(out / "world" / "world.sdf", mission.seed)}
    if gui:
        programs["gazebo-gui"] = ["gz", "sim", "-g"]
    inputs = scenario, mission.model, mission.world, mission.coverage.boundary, mission.treatment.log
    Results(out, OUTPUTS, overwrite, [Path(name) for name in inputs if Path(name).is_file()]).begin()
    write_world(out / "world", mission, layout, mission.body, realtime)

    changes = {
        "safety.armed": not console,
        "safety.dry_run": console,
        "treatment.log": mission.treatment.log or str(out / "field.db"),
    }
    if mission.boundary and layout.boundary:
        changes["coverage.boundary"] = str(out / "world" / "boundary.geojson")
        write_boundary(out / "world" / "boundary.geojson", layout.boundary)
    stack = Stack(**config.with_dotted(mission.model_dump(include=set(Stack.model_fields)), changes))
    world = Scenario(**mission.model_dump(include=set(Scenario.model_fields)))
    robot, prefix = graph.robot_nodes(stack, CameraSetup(), valves_report=mission.is_field), "rover_" * bool(hardware)
    topics, relay = CONFIG / "bridge.yaml", None
    if has_ros_gz and realtime and mission.fault == "none" and not mission.camera.fisheye:  # It only passes images on.
        topics, relay = _share_with_ros_gz(out / "parameters")
    bridge = BridgeSettings(
        topics=str(topics),
        realtime=realtime,
        paced=console,
        scenario=world,
        nodes=["referee", *(node for _, node in robot)],
        frame_prefix=prefix,
        stamped=bool(hardware and hardware.twist_stamped),
    )
    referee = RefereeSettings(
        out=str(out),
        name=name,
        realtime=realtime,
        frame_prefix=prefix,
        robot=graph.bag_settings(stack, CameraSetup()),
        report=report,
        reports_valves=hardware is None,
        scenario=world,
        body=stack.body,
        boom=stack.boom,
        hoe=stack.hoe,
        log=stack.treatment.log,
        has_operator=console,
        flow_l_per_min=stack.job.nozzle_flow_l_per_min,
        rig=json.dumps(drawn_rig(mission)),
    )
    settings: graph.Settings = {("weed_sim", "bridge"): bridge, ("weed_sim", "referee"): referee}
    if hardware:
        nodes = graph.write_nodes(out / "parameters", settings, True, hardware.namespace, remappings(hardware))
    else:
        nodes = graph.write_nodes(out / "parameters", settings | robot, True)
    environment = graph.private_network() | private_transport() | {"ROS_LOG_DIR": str(out / "logs" / "ros")}
    invitation = ""
    if console:
        robot_file = _operated(stack, mission.console, out)
        nodes.append(console_node(robot_file, out / "parameters", sim_time=True))
        invitation = pairing.invitation(robot_file.console)
    return Graph(out, environment | graph.ONE_THREAD, programs, [*nodes, *filter(None, [relay])], "referee", invitation)


def _operated(stack: Stack, console: Console, out: Path) -> Robot:
    """Return the simulated robot as a robot file. Its console keeps out of the way of a real robot's."""
    changes: dict[str, Any] = {}
    if console.folder == Console().folder:
        changes["folder"] = str(out / "console")
    if console.port == Console().port:
        changes["port"] = pairing.free_port()
    return Robot(**stack.model_dump(), area_closed=True, console=console.model_copy(update=changes))
