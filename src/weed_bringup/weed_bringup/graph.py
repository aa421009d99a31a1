"""The processes of a simulation, described once for `weed sim` and for `ros2 launch`."""

import os
import random
import shutil
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from weed_bringup.paths import CONFIG, new_run_folder
from weed_core import config
from weed_core.errors import InputError
from weed_core.files import named_file, prepare_output
from weed_core.robot import Body
from weed_nav.settings import PlannerSettings, Planning, Safety, SafetySettings
from weed_perception import Segmenter
from weed_perception.mapper import Mapping
from weed_perception.settings import MapperSettings, SegmenterSettings
from weed_sim.scenario import BridgeSettings, RefereeSettings, Scenario
from weed_sim.server import private_transport, require_gazebo, server_command
from weed_sim.world.layout import make_layout
from weed_sim.world.sdf import write_world

OUTPUTS = ("result.json", "report.html", "bag", "world", "logs", "parameters")


class Mission(Scenario):
    """A scenario file: the world, and the settings of the robot that drives in it."""

    model: str = Field("field", description="A shipped model's name, or an ONNX file.")
    body: Body = Body()
    mapping: Mapping = Mapping()
    planning: Planning = Planning()
    safety: Safety = Safety()


@dataclass(frozen=True)
class Node:
    """A ROS executable, which has the node's name, and its parameter file."""

    package: str
    name: str
    parameters: Path


@dataclass(frozen=True)
class Simulation:
    """`programs` are the processes that are not nodes. The run is over when the referee exits."""

    out: Path
    environment: dict[str, str]
    programs: dict[str, list[str]]
    nodes: list[Node]


def load_mission(scenario: str, seed: int | None, overrides: Sequence[str]) -> Mission:
    path = named_file(scenario, CONFIG / "scenarios", ".yaml", "scenario")
    return config.load(Mission, path, [*overrides, *([] if seed is None else [f"seed={seed}"])])


def _claim_domain() -> str:
    """Return a ROS domain that no other simulation on this machine uses, and hold it until this process ends."""
    for domain in map(str, random.sample(range(1, 101), 100)):
        if domain != os.getenv("ROS_DOMAIN_ID"):  # That one may be a real robot's.
            claim = socket.socket(socket.AF_UNIX)
            try:
                claim.bind(f"\0weed-ros-domain-{domain}")
            except OSError:
                claim.close()
                continue
            claim.detach()
            return domain
    raise InputError("A hundred simulations are running already. Wait for one to end.")


def private_network() -> dict[str, str]:
    """Return the environment that keeps ROS on this machine, in a domain of its own."""
    return {
        "ROS_DOMAIN_ID": _claim_domain(),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(CONFIG / "dds_sim.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


def prepare_simulation(
    scenario: str,
    seed: int | None = None,
    overrides: Sequence[str] = (),
    out: Path | None = None,
    *,
    realtime: bool = False,
    gui: bool = False,
    overwrite: bool = False,
) -> Simulation:
    """Check the input, write the world and the parameter files to `out`, and return what to start."""
    mission, name = load_mission(scenario, seed, overrides), Path(scenario).stem
    segmenter = Segmenter(mission.model, threads=1)
    mission.mapping.roles.table(segmenter.classes)
    if gui and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise InputError("The Gazebo window needs a display, and none is set. Leave out --gui.")
    require_gazebo()
    out = (out or new_run_folder(f"{name}-{mission.seed}")).resolve()
    programs = {"gazebo": server_command(out / "world" / "world.sdf", mission.seed)}
    if gui:
        programs["gazebo-gui"] = ["gz", "sim", "-g"]
    prepare_output(out, OUTPUTS, overwrite)
    for stale in map(out.joinpath, OUTPUTS):
        shutil.rmtree(stale) if stale.is_dir() else stale.unlink(missing_ok=True)
    write_world(out / "world", mission, make_layout(mission), mission.body, realtime)

    body, world = mission.body, Scenario(**mission.model_dump(include=set(Scenario.model_fields)))
    topics = str(CONFIG / "bridge.yaml")
    settings: dict[tuple[str, str], config.Config] = {
        ("weed_sim", "bridge"): BridgeSettings(
            topics=topics, realtime=realtime, seed=mission.seed, camera=mission.camera
        ),
        ("weed_sim", "referee"): RefereeSettings(out=str(out), name=name, realtime=realtime, scenario=world, body=body),
        ("weed_perception", "segmenter"): SegmenterSettings(model=str(segmenter.path)),
        ("weed_perception", "mapper"): MapperSettings(body=body, mapping=mission.mapping),
        ("weed_nav", "planner"): PlannerSettings(body=body, planning=mission.planning),
        ("weed_nav", "safety"): SafetySettings(body=body, safety=mission.safety.model_copy(update={"armed": True})),
    }
    (out / "parameters").mkdir()
    nodes = [Node(package, node, out / "parameters" / f"{node}.yaml") for package, node in settings]
    for node, values in zip(nodes, settings.values(), strict=True):
        write_parameters(node.parameters, values.model_dump(mode="json") | {"use_sim_time": node.name != "bridge"})
    environment = private_network() | private_transport() | {"ROS_LOG_DIR": str(out / "logs" / "ros")}
    # One thread each: the processes already outnumber the cores of a small machine.
    return Simulation(out, environment | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}, programs, nodes)


def write_parameters(path: Path, values: dict[str, Any]) -> None:
    """Write a ROS parameter file. Text is quoted, since ROS guesses types more eagerly than PyYAML does."""

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))
    # ROS cannot tell the type of an empty list.
    flat = {key: [""] if value == [] else value for key, value in config.flatten(values).items()}
    path.write_text(yaml.dump({"/**": {"ros__parameters": flat}}, Dumper=Dumper, allow_unicode=True), encoding="utf-8")
