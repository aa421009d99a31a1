"""The nodes of each set-up and their parameters, described once for the `weed` command and for `ros2 launch`."""

import json
import os
import random
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from weed_bringup.paths import CONFIG
from weed_core import config
from weed_core.boundary import read_boundary
from weed_core.errors import InputError
from weed_eval.stack import Stack
from weed_nav.settings import SafetySettings
from weed_perception.mapping.feed import CameraSetup
from weed_perception.mapping.roles import Role
from weed_perception.segmentation.vision import Models, Vision
from weed_perception.settings import MapperSettings, SegmenterSettings
from weed_treatment.settings import HoeSettings

PROFILE_VARIABLES = "FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE"  # Its new name and its old.
Settings = dict[tuple[str, str], config.Config]  # By package and node.


@dataclass(frozen=True)
class Node:
    """A ROS executable, its parameter file and its topics' other names. Ours are named as their nodes are."""

    package: str
    name: str
    parameters: Path
    namespace: str = ""
    remappings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Graph:
    """`programs` are the processes that are not nodes. The run is over when the node `last` exits, if one is named."""

    out: Path
    environment: dict[str, str]
    programs: dict[str, list[str]]
    nodes: list[Node]
    last: str = ""
    invitation: str = ""  # To the console. It holds the secret, so it is shown and never logged.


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


_domain: dict[int, str] = {}


def profile_environment(name: str) -> dict[str, str]:
    """Jazzy knows only the variable's old name, and later distributions warn of it."""
    new, old = PROFILE_VARIABLES
    needs_old = os.getenv("ROS_DISTRO") == "jazzy" or old in os.environ
    return dict.fromkeys((new, old) if needs_old else (new,), str(CONFIG / name))


def private_network() -> dict[str, str]:
    """Return the environment that keeps ROS on this machine, in a domain that is this process's own."""
    if os.getpid() not in _domain:
        _domain[os.getpid()] = _claim_domain()
    return {
        "ROS_DOMAIN_ID": _domain[os.getpid()],
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        **profile_environment("dds_sim.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }


# One thread each: the processes already outnumber the cores of a small machine.
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def checked_vision(stack: Stack) -> Vision | None:
    """Fail now, by name, on what would stop a node later."""
    if stack.coverage.boundary:
        read_boundary(Path(stack.coverage.boundary))
    if not stack.mapping.camera:
        return None
    vision = Vision(stack.model_copy(update={"provider": "cpu"}))
    stack.mapping.roles.table(vision.classes)
    return vision


def knows_obstacles(stack: Stack, vision: Vision) -> bool:
    return bool((stack.mapping.roles.table(vision.classes)[: len(vision.classes)] == Role.OBSTACLE).any())


def robot_nodes(
    stack: Stack,
    camera: CameraSetup,
    stamped: bool = False,
    refusal: str = "",
    *,
    records: bool = False,
    valves_report: bool = False,
    needs_people: bool = False,
) -> Settings:
    body = stack.body
    models = SegmenterSettings(**stack.model_dump(include=set(Models.model_fields)), needs_people=needs_people)
    nodes: Settings = {("weed_perception", "segmenter"): models} if stack.mapping.camera else {}
    nodes["weed_perception", "mapper"] = MapperSettings(
        body=body, camera=camera, mapping=stack.mapping, rows=stack.row_settings()
    )
    nodes["weed_nav", "planner"] = stack.planner_settings()
    nodes["weed_nav", "safety"] = SafetySettings(
        body=body, safety=stack.safety, stamped=stamped, refusal=refusal, records=records, treats=stack.mapping.plants
    )
    if stack.mapping.plants:
        nodes["weed_treatment", "weeder"] = stack.weeder_settings(valves_report=valves_report)
    if stack.hoe.blades:
        nodes["weed_treatment", "hoe"] = HoeSettings(hoe=stack.hoe)
    return nodes


def bag_settings(stack: Stack, camera: CameraSetup) -> str:
    """Return what a bag holds of the robot's settings, so that a replay needs none."""
    kept = {"model", "plant_model", "crop_as_weed", "body", "mapping", "planning", "boom", "treatment"}
    values = stack.model_dump(mode="json", include=kept)
    values["camera"] = camera.model_dump(mode="json")
    values["coverage"] = stack.coverage.model_dump(include={"pattern", "row_spacing_m"})
    values["treatment"]["log"] = ""
    return json.dumps(values)


def write_nodes(
    folder: Path, settings: Settings, sim_time: bool, namespace: str = "", remappings: Mapping[str, str] | None = None
) -> list[Node]:
    folder.mkdir(parents=True, exist_ok=True)
    nodes = [Node(package, name, folder / f"{name}.yaml", namespace, remappings or {}) for package, name in settings]
    for node, values in zip(nodes, settings.values(), strict=True):
        keeps_time = node.name in ("bridge", "player")
        write_parameters(
            node.parameters, values.model_dump(mode="json") | {"use_sim_time": sim_time and not keeps_time}
        )
    return nodes


def write_parameters(path: Path, values: dict[str, Any]) -> None:
    """Write a ROS parameter file. Text is quoted, since ROS guesses types more eagerly than PyYAML does."""

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))
    # ROS has no null, and cannot tell the type of an empty list.
    flat = {key: [""] if value == [] else value for key, value in config.flatten(values).items() if value is not None}
    text = yaml.dump({"/**": {"ros__parameters": flat}}, Dumper=Dumper, allow_unicode=True, width=1 << 20)
    path.write_text(text, encoding="utf-8")
