"""Labelled training frames, from Gazebo's colour and segmentation cameras."""

import contextlib
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track
from shapely import Point

from weed_core import processes
from weed_core.console import console
from weed_core.geometry import Floats, Pose2, quaternion, rigid
from weed_core.images import Pixels
from weed_data.labels.reader import Description
from weed_data.writing import DatasetWriter
from weed_sim.gazebo import bindings
from weed_sim.gazebo import client as gazebo
from weed_sim.gazebo.optics import Optics
from weed_sim.gazebo.server import private_transport, server_command
from weed_sim.scenario import FIRST_RENDER_SEED, Scenario
from weed_sim.world import make_layout
from weed_sim.world.ground import TEXTURE_M
from weed_sim.world.halls import HALL_HALF_M
from weed_sim.world.layout import Layout
from weed_sim.world.sdf import label_table, random_sun, write_world

Image: Any = bindings.messages("image").Image
Pose_V: Any = bindings.messages("pose_v").Pose_V

FRAMES_PER_WORLD = 30
PEOPLE = 6
ALONG_LINE_SHARE = 0.6  # Seen from one end, a line painted on the floor has the very shape of a post.
HEADLAND_SHARE = 0.5  # A turning robot sees the fence from close by, where a post looks like a leg.
_TOPICS = ("/camera/image_raw", "/truth/labels_map")


def render(scenario: Scenario, frames: int, weedier: float, out: Path, overwrite: bool) -> dict[str, int]:
    """Write a data set of `frames` frames. Every tenth world goes to the validation list, whole.

    Weeds cover so few pixels that a network learns them faster where there are up to `weedier` times as many.
    """
    writer = DatasetWriter(out, Description(classes=list(make_layout(scenario).classes), rendered=True), overwrite)
    worlds = np.array_split(np.arange(frames), max(2, math.ceil(frames / FRAMES_PER_WORLD)))
    for world, numbers in enumerate(track(worlds, "Rendering", console=console)):
        seed = FIRST_RENDER_SEED + int(np.random.default_rng([scenario.seed, world]).integers(FIRST_RENDER_SEED))
        weeds_per_m2 = scenario.weeds_per_m2 * np.random.default_rng(seed).uniform(1, weedier)
        varied = scenario.model_copy(
            update={"seed": seed, "people": PEOPLE * (scenario.layout != "barn"), "weeds_per_m2": weeds_per_m2}
            | {"score_masks": True, "people_from_cover": False}
        )
        for index, (rgb, label) in enumerate(_frames(varied, len(numbers))):
            writer.add(f"{numbers[index]:06d}", rgb, label, held_out=world % 10 == 1)
    return writer.finish()


@contextlib.contextmanager
def studio(world: Path, scenario: Scenario) -> Iterator[Callable[..., tuple[Pixels, Pixels]]]:
    """Serve a world that has no robot. The function places models by name, and returns a picture and its labels."""
    os.environ.update(private_transport())  # The client reads its partition from our own environment.
    server = processes.start(server_command(world, scenario.seed), world.with_name("gazebo.log"), {})
    client, optics = gazebo.Gazebo(scenario.camera.timing), Optics(scenario.camera, scenario.seed)

    def shoot(placed: Mapping[str, Floats], sun: Mapping[str, list[float]]) -> tuple[Pixels, Pixels]:
        poses = [
            {
                "name": name,
                "position": dict(zip("xyz", transform[:3, 3], strict=True)),
                "orientation": dict(zip("xyzw", quaternion(transform), strict=True)),
            }
            for name, transform in placed.items()
        ]
        client.send("set_pose_vector", Pose_V(pose=poses))
        client.send("light_config", gazebo.sunlight(sun))
        client.step_frame()
        images = client.wait_for_frame(_TOPICS)
        rgb, labels = (gazebo.pixels(images[topic]) for topic in _TOPICS)
        return optics.picture(rgb), optics.labels(labels)

    try:
        for topic in _TOPICS:
            client.subscribe(topic, Image)
        client.wait_until_up()
        yield shoot
    finally:
        client.close()
        server.kill()
        server.wait()


def _frames(scenario: Scenario, count: int) -> Iterator[tuple[Pixels, Pixels]]:
    rng, layout = np.random.default_rng(scenario.seed), make_layout(scenario)
    with (
        tempfile.TemporaryDirectory() as name,
        studio(write_world(Path(name), scenario, layout, body=None), scenario) as shoot,
    ):
        for _ in range(count):
            rgb, labels = shoot(_poses(scenario, layout, rng), random_sun(rng))
            yield rgb, label_table(layout.classes)[labels]


def _standpoint(layout: Layout, rng: np.random.Generator) -> Pose2:
    """Mostly where a robot would be, and sometimes anywhere."""
    while True:
        if layout.reference_length_m:
            spot = Pose2.at(rng.uniform([-4.3, 2.5], [-0.2, 10.5]), rng.normal(math.pi / 2, 0.8))
        elif layout.boundary and rng.random() < HEADLAND_SHARE:
            left, bottom, right, top = layout.boundary.bounds
            spot = Pose2.at(rng.uniform([left, bottom], [right, top]), rng.uniform(0, math.tau))
        elif layout.area:
            left, bottom, right, top = layout.area.bounds
            spot = Pose2.at(
                rng.uniform([left - 1, bottom], [right + 1, top]), math.pi * rng.integers(2) + rng.normal(0, 0.4)
            )
        elif layout.lane is None:
            spot = Pose2.at(rng.uniform(-HALL_HALF_M, HALL_HALF_M, 2), rng.uniform(0, math.tau))
        elif rng.random() < 0.75:
            x, y = layout.lane[rng.integers(len(layout.lane))] + rng.normal(0, [0.8, 0.05])
            spot = Pose2(x, y + layout.row_spacing_m * rng.integers(-1, 2), rng.normal(0, 0.12))
        else:
            spot = Pose2(rng.uniform(-2, layout.goal[0] + 4), rng.uniform(-5, 5), rng.uniform(0, math.tau))
        if layout.classes[0] == "floor" and rng.random() < ALONG_LINE_SHARE:
            x = (spot.x // TEXTURE_M + 0.5) * TEXTURE_M + rng.normal(0, 0.2)
            spot = Pose2(x, spot.y, rng.choice([-1, 1]) * math.pi / 2 + rng.normal(0, 0.6))
        if all(obstacle.shape.distance(Point(spot.xy)) > 0.2 for obstacle in layout.obstacles):
            return spot


def _poses(scenario: Scenario, layout: Layout, rng: np.random.Generator) -> dict[str, Floats]:
    spot, mount = _standpoint(layout, rng), scenario.camera
    spread = 4 if rng.random() < 0.3 else 1
    height_m = mount.height_m * math.exp(rng.uniform(-0.1, 0.07) * spread)
    tilt = rng.normal(0, 0.01 * spread), mount.pitch_rad + rng.uniform(-0.06, 0.08) * spread
    placed: dict[str, Floats] = {"camera": rigid((spot.x, spot.y, height_m), (*tilt, spot.yaw))}
    for index in range(scenario.people):
        # Most frames of a mission show nobody nearby, so some people stand far behind the camera.
        distance_m = 0.5 + 10 * rng.random() ** 1.3 if rng.random() < 0.45 else -60
        person = spot @ Pose2(yaw=rng.uniform(-1.1, 1.1)) @ Pose2(distance_m, 0, rng.uniform(0, math.tau))
        placed[f"person_{index}"] = person.transform()
    return placed
