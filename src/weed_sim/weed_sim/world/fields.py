"""Crop rows, whole fields and lawns."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from shapely import Point, Polygon, box

from weed_core.geometry import Floats, Pose2
from weed_sim.scenario import Crop, Scenario
from weed_sim.world.layout import Crossing, Layout, Obstacle, crossing_at, rectangle

ROWS = 6
PLACING_M = 0.02  # How far a plant may stand from its place.
LEAST_WIDTH_SHARE = 0.48
LEAST_HEIGHT_SHARE = 0.4
LEAST_WEED_SHARE = 0.3
WEED_HEIGHTS_M = 0.01, 0.05
HEADLAND_M = 4.0
SIDE_MARGIN_M = 1.5
LAWN_WIDTH_M = 4.5
CLASSES = ("soil", "crop", "weed", "obstacle", "person")
Curve = Callable[[Floats], Floats]


def _sway(amplitude_m: float, wavelength_m: float, phase: float) -> Curve:
    return lambda x: amplitude_m * (np.sin(math.tau * x / wavelength_m + phase) - math.sin(phase))


def _bent(crop: Crop, amplitude_m: float, wavelength_m: float, phase: float) -> Curve:
    """A stated radius is that of the crests, and takes the place of the amplitude."""
    if crop.curve_radius_m is not None:
        amplitude_m = (wavelength_m / math.tau) ** 2 / crop.curve_radius_m if crop.curve_radius_m else 0.0
    return _sway(amplitude_m, wavelength_m, phase)


def _crops(rng: np.random.Generator, crop: Crop, length_m: float, offsets_m: Floats, centre: Curve) -> Floats:
    sites = np.arange(0, length_m, crop.plant_spacing_m) + rng.uniform(0, crop.plant_spacing_m, (len(offsets_m), 1))
    points = np.stack([sites, offsets_m[:, None] + centre(sites)], -1)[rng.random(sites.shape) >= crop.missing]
    points += rng.uniform(-PLACING_M, PLACING_M, points.shape)
    largest_m = np.array([crop.width_m / 2, crop.height_m])
    smallest_m = largest_m * [LEAST_WIDTH_SHARE, LEAST_HEIGHT_SHARE]
    return np.column_stack([points, rng.uniform(smallest_m, largest_m, points.shape)])


def _weeds(rng: np.random.Generator, scenario: Scenario, low: list[float], high: list[float]) -> Floats:
    count = round(scenario.weeds_per_m2 * (high[0] - low[0]) * (high[1] - low[1]))
    radius_m = scenario.weed_width_m / 2
    least = [*low, LEAST_WEED_SHARE * radius_m, WEED_HEIGHTS_M[0]]
    return rng.uniform(least, [*high, radius_m, WEED_HEIGHTS_M[1]], (count, 4))


def _crossings(rng: np.random.Generator, scenario: Scenario, centre: Curve) -> list[Crossing]:
    side, count = rng.choice([-1, 1]), scenario.people
    places = scenario.row_length_m * (np.arange(count) + rng.uniform(0.4, 0.7, count)) / max(count, 1)
    return [
        crossing_at(rng, np.array([x, centre(x)]), side * (-1) ** index * (math.pi / 2 + rng.uniform(-0.2, 0.2)), 3.5)
        for index, x in enumerate(places)
    ]


def _start(rng: np.random.Generator, line: Floats, before_m: float) -> Pose2:
    heading = math.atan2(*(line[1] - line[0])[::-1])
    return Pose2.at(line[0], heading) @ Pose2(-before_m, rng.uniform(-0.04, 0.04), rng.uniform(-0.05, 0.05))


def _fence(boundary: Polygon) -> list[Obstacle]:
    ring = boundary.buffer(0.3, join_style="mitre").exterior
    return [Obstacle("post", ring.interpolate(at).buffer(0.06, 2), 1.2) for at in np.arange(0, ring.length - 1, 2.5)]


def rows(scenario: Scenario, rng: np.random.Generator) -> Layout:
    length = scenario.row_length_m
    spacing_m = scenario.crop.row_spacing_m
    centre = _bent(scenario.crop, rng.uniform(0.05, 0.2), rng.uniform(12, 20), rng.uniform(0, math.tau))
    crops = _crops(rng, scenario.crop, length, (np.arange(ROWS) - (ROWS - 1) / 2) * spacing_m, centre)
    half_width = ROWS * spacing_m / 2 + 0.5
    weeds = _weeds(rng, scenario, [-1, -half_width], [length + 3, half_width])
    crossings = _crossings(rng, scenario, centre)
    obstacles = [
        Obstacle("post", Point(x, y).buffer(0.06, 2), 1.2) for x in np.arange(-3, length + 8, 2.5) for y in (-5.5, 5.5)
    ]
    for x in rng.uniform(0, length, 4):
        bale = rectangle(np.array([x, rng.choice([-1, 1]) * rng.uniform(3.6, 4.6)]), 1.0, 0.5, rng.uniform(0, math.pi))
        if all(bale.distance(crossing.line()) > 0.8 for crossing in crossings):
            obstacles.append(Obstacle("crate", bale, rng.uniform(0.4, 0.9)))
    obstacles.append(Obstacle("wall", rectangle(np.array([length + 9, 0]), 0.5, 14), rng.uniform(1, 2)))

    along = np.linspace(0, length, math.ceil(length / 0.1) + 1)
    lane = np.column_stack([along, centre(along)])
    start = _start(rng, lane, 0.6)
    return Layout(CLASSES, start, lane[-1] + [3, 0], obstacles, crossings, crops, weeds, lane, row_spacing_m=spacing_m)


def field(scenario: Scenario, rng: np.random.Generator, track_m: float) -> Layout:
    """The robot starts before the first rows that its track straddles. The rest lie to its left or to its right."""
    length, side = scenario.row_length_m, rng.choice([-1, 1])
    spacing_m = scenario.crop.row_spacing_m
    straddled = round(track_m / spacing_m) or 2
    centre = _bent(
        scenario.crop, rng.uniform(0.2, 0.6) * (rng.random() < 0.7), rng.uniform(25, 40), rng.uniform(0, math.tau)
    )
    offsets = side * (np.arange(scenario.rows) - (straddled - 1) / 2) * spacing_m
    low, high = offsets.min() - spacing_m / 2, offsets.max() + spacing_m / 2
    weeds = _weeds(rng, scenario, [0, low], [length, high])
    weeds[:, 1] += centre(weeds[:, 0])
    along = np.linspace(0, length, math.ceil(length / 0.1) + 1)
    lane = np.column_stack([along, centre(along)])
    area = Polygon(np.vstack([lane + np.array([0, low]), lane[::-1] + np.array([0, high])]))
    # A last pass over fewer rows than the rest needs the ground beside them.
    side_m = SIDE_MARGIN_M + -scenario.rows % straddled * spacing_m
    boundary = box(-HEADLAND_M, area.bounds[1] - side_m, length + HEADLAND_M, area.bounds[3] + side_m)
    lines = [lane + np.array([0, offset]) for offset in offsets]
    crops = _crops(rng, scenario.crop, length, offsets, centre)
    # They walk on across all the rows, since one who stayed there for good would make the mission impossible.
    crossings = [replace(each, length_m=each.length_m + high - low) for each in _crossings(rng, scenario, centre)]
    fence = [post for post in _fence(boundary) if all(post.shape.distance(c.line()) > 0.8 for c in crossings)]
    start = _start(rng, lane, 1.8)
    return Layout(
        CLASSES, start, lane[-1], fence, crossings, crops, weeds, None, lines, area, boundary, None, spacing_m
    )


def turf(scenario: Scenario, rng: np.random.Generator) -> Layout:
    """A lawn inside a mown margin on which the robot turns. Its weeds grow in patches."""
    length, low = scenario.row_length_m, -0.75
    area = box(0, low, length, low + LAWN_WIDTH_M)
    weeds = _weeds(rng, scenario, [0, low], [length, low + LAWN_WIDTH_M])
    patches = rng.uniform([0.4, low + 0.4], [length - 0.4, low + LAWN_WIDTH_M - 0.4], (max(1, len(weeds) // 15), 2))
    weeds[:, :2] = patches[rng.integers(len(patches), size=len(weeds))] + rng.uniform(-0.35, 0.35, (len(weeds), 2))
    boundary = box(-HEADLAND_M, low - 0.8, length + HEADLAND_M, low + LAWN_WIDTH_M + 0.8)
    lane = np.array([[0, 0], [length, 0]])
    start, crossings = Pose2(-HEADLAND_M + 1.0), _crossings(rng, scenario, lambda x: 0 * x)
    fence = [post for post in _fence(boundary) if all(post.shape.distance(c.line()) > 0.8 for c in crossings)]
    classes = ("turf", *CLASSES[1:])
    return Layout(classes, start, lane[-1], fence, crossings, weeds=weeds, area=area, boundary=boundary)
