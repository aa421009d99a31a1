"""Writes a layout as an SDF world with its meshes and textures."""

import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from weed_core.geometry import Pose2
from weed_core.robot import Body
from weed_sim.gazebo.optics import wide_pinhole
from weed_sim.scenario import Scenario
from weed_sim.world import ground, plants, props
from weed_sim.world.barn import CYLINDER_RADIUS_M
from weed_sim.world.layout import Layout, Obstacle
from weed_sim.world.mesh import Mesh, hsv

TEMPLATES = Path(__file__).parent / "templates"
CHUNK_M = 3.0  # Plants are merged into meshes of this length, so that those out of view are culled.
WHEEL_RADIUS_M = 0.08
BUMP_RADIUS_M = 2.0


def label_table(classes: tuple[str, ...]) -> np.ndarray:
    """Map Gazebo's labels, which are class ids plus one, to class ids. The unlabelled sky counts as an obstacle."""
    table = np.full(256, classes.index("obstacle"), np.uint8)
    table[1 : len(classes) + 1] = range(len(classes))
    return table


def _collision_box(obstacle: Obstacle) -> dict[str, Any]:
    corners = np.array(obstacle.shape.minimum_rotated_rectangle.exterior.coords)[:4]
    (dx, dy), height = corners[1] - corners[0], obstacle.height_m
    return {
        "pose": [*corners.mean(0), height / 2, 0, 0, math.atan2(dy, dx)],
        "size": [math.hypot(dx, dy), math.dist(corners[1], corners[2]), height],
    }


def _bumps(scenario: Scenario, layout: Layout, body: Body | None) -> list[dict[str, Any]]:
    """Buried logs whose tops are the ground's ridges. They lie at a slant, so the robot both pitches and rolls."""
    if not (scenario.rocking_m and body):
        return []
    rng, heading = np.random.default_rng([scenario.seed, 2]), math.atan2(*(layout.goal - layout.start.xy)[::-1])
    places_m = np.cumsum(rng.uniform(1.0, 2.0, 200)) + 1.5
    return [
        {
            "pose": [
                *Pose2.at(layout.start.xy, heading).apply([at_m, 0]),
                scenario.rocking_m * rng.uniform(0.6, 1) - BUMP_RADIUS_M,
                math.pi / 2,
                0,
                heading + rng.uniform(-0.25, 0.25),
            ],
            "radius": BUMP_RADIUS_M,
            "length": 14,
        }
        for at_m in places_m[places_m < math.dist(layout.start.xy, layout.goal)]
    ]


def _write_scenery(folder: Path, layout: Layout, rng: np.random.Generator) -> dict[str, str]:
    """Write every static mesh, and return the class of each by name."""
    surface = layout.classes[0]
    ground.save_ground(folder / "ground.obj", getattr(ground, surface)(rng))
    meshes: dict[str, Mesh] = {}
    for kind, add, rows in (("crop", plants.add_crop, layout.crops), ("weed", plants.add_weed, layout.weeds)):
        for plant in rows:
            add(meshes.setdefault(f"{kind}_{int(plant[0] // CHUNK_M)}", Mesh()), plant, rng)
    for obstacle in layout.obstacles:
        props.add_obstacle(meshes.setdefault("obstacle_all", Mesh()), obstacle, rng)
    for name, mesh in meshes.items():
        mesh.save(folder / f"{name}.obj")
    return {"ground": surface} | {name: name.partition("_")[0] for name in meshes}


def random_sun(rng: np.random.Generator) -> dict[str, list[float]]:
    azimuth, elevation = rng.uniform(0, math.tau), rng.uniform(0.5, 1.4)
    warmth = rng.uniform(-0.1, 0.15)
    return {
        "direction": [
            math.cos(azimuth) * math.cos(elevation),
            math.sin(azimuth) * math.cos(elevation),
            -math.sin(elevation),
        ],
        "colour": (rng.uniform(0.5, 0.87) * np.array([1 + warmth, 1, 1 - warmth])).tolist(),
    }


def write_world(folder: Path, scenario: Scenario, layout: Layout, body: Body | None, realtime: bool = False) -> Path:
    """Write `folder/world.sdf`. Without a `body`, the camera floats free, to be placed for each frame."""
    folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng([scenario.seed, sum(scenario.layout.encode()), 1])
    scenery = _write_scenery(folder, layout, rng)
    for index in range(len(layout.crossings)):
        props.person(rng).save(folder / f"person_{index}.obj")
    # Odometry drifts because the wheels are not quite the size that the base believes. Their slight mismatch bends
    # a straight 20 m drive sideways by the same share.
    scale, turn, bend = rng.choice([-1, 1], 3) * scenario.odometry_drift
    mismatch = bend * ((body.track_m or body.width_m) if body else 0) / 20
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    text = environment.get_template("world.sdf.jinja").render(
        layout=layout,
        scenery=scenery,
        labels={name: index + 1 for index, name in enumerate(layout.classes)},
        boxes=[_collision_box(obstacle) for obstacle in layout.obstacles if obstacle.kind != "cylinder"],
        cylinders=[
            {
                "pose": [*item.shape.centroid.coords[0], item.height_m / 2, 0, 0, 0],
                "radius": CYLINDER_RADIUS_M,
                "length": item.height_m,
            }
            for item in layout.obstacles
            if item.kind == "cylinder" and body
        ],
        bumps=_bumps(scenario, layout, body),
        scenario=scenario,
        camera=wide_pinhole(scenario.camera),
        sun=random_sun(rng),
        ambient=rng.uniform(0.35, 0.65),
        sky=hsv(rng, (0.52, 0.0, 0.6), (0.65, 0.5, 1.0)),
        body=body,
        wheel_radii_m=[WHEEL_RADIUS_M * (1 + scale + side * mismatch) for side in (1, -1)],
        believed_radius_m=WHEEL_RADIUS_M,
        believed_track_factor=(1 + turn) / (1 + scale),
        physics_step_s=scenario.camera.timing.step_s,
        real_time_factor=1 if realtime else 100,
        **scenario.camera.timing.rates_hz(),
    )
    (folder / "world.sdf").write_text(text, encoding="utf-8")
    return folder / "world.sdf"
