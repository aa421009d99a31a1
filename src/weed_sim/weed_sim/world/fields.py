"""Crop rows, whole fields and lawns."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from shapely import Point, Polygon, box

from weed_core.geometry import Floats, Pose2
from weed_sim.scenario import Scenario
from weed_sim.world.layout import ROW_SPACING_M, Crossing, Layout, Obstacle, crossing_at, rectangle

ROWS = 6
PLANT_SPACING_M = 0.25
HEADLAND_M = 4.0
LAWN_WIDTH_M = 4.5
CLASSES = ("soil", "crop", "weed", "obstacle", "person")
_WEED_SIZES = [0.015, 0.01], [0.05, 0.05]  # The least and the greatest radius and height.
Curve = Callable[[Floats], Floats]


def _sway(amplitude_m: float, wavelength_m: float, phase: float) -> Curve:
    return lambda x: amplitude_m * (np.sin(math.tau * x / wavelength_m + phase) - math.sin(phase))


def _crops(rng: np.random.Generator, length_m: float, offsets_m: Floats, centre: Curve) -> Floats:
    sites = np.arange(0, length_m, PLANT_SPACING_M) + rng.uniform(0, PLANT_SPACING_M, (len(offsets_m), 1))
    points = np.stack([sites, offsets_m[:, None] + centre(sites)], -1)[rng.random(sites.shape) >= 0.1]
    points += rng.uniform(-0.02, 0.02, points.shape)
    return np.column_stack([points, rng.uniform([0.06, 0.10], [0.125, 0.25], points.shape)])


def _weeds(rng: np.random.Generator, per_m2: float, low: list[float], high: list[float]) -> Floats:
    count = round(per_m2 * (high[0] - low[0]) * (high[1] - low[1]))
    return rng.uniform(low + _WEED_SIZES[0], high + _WEED_SIZES[1], (count, 4))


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
    centre = _sway(rng.uniform(0.05, 0.2), rng.uniform(12, 20), rng.uniform(0, math.tau))
    crops = _crops(rng, length, (np.arange(ROWS) - (ROWS - 1) / 2) * ROW_SPACING_M, centre)
    half_width = ROWS * ROW_SPACING_M / 2 + 0.5
    weeds = _weeds(rng, scenario.weeds_per_m2, [-1, -half_width], [length + 3, half_width])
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
    return Layout(CLASSES, _start(rng, lane, 0.6), lane[-1] + [3, 0], obstacles, crossings, crops, weeds, lane)


def field(scenario: Scenario, rng: np.random.Generator) -> Layout:
    """The robot starts before the first two rows. The rest lie to its left or to its right, straight or curved."""
    length, side = scenario.row_length_m, rng.choice([-1, 1])
    centre = _sway(rng.uniform(0.2, 0.6) * (rng.random() < 0.7), rng.uniform(25, 40), rng.uniform(0, math.tau))
    offsets = side * (np.arange(scenario.rows) - 0.5) * ROW_SPACING_M
    low, high = offsets.min() - ROW_SPACING_M / 2, offsets.max() + ROW_SPACING_M / 2
    weeds = _weeds(rng, scenario.weeds_per_m2, [0, low], [length, high])
    weeds[:, 1] += centre(weeds[:, 0])
    along = np.linspace(0, length, math.ceil(length / 0.1) + 1)
    lane = np.column_stack([along, centre(along)])
    area = Polygon(np.vstack([lane + np.array([0, low]), lane[::-1] + np.array([0, high])]))
    boundary = box(-HEADLAND_M, area.bounds[1] - 1.5, length + HEADLAND_M, area.bounds[3] + 1.5)
    lines = [lane + np.array([0, offset]) for offset in offsets]
    crops = _crops(rng, length, offsets, centre)
    # They walk on across all the rows, since one who stayed there for good would make the mission impossible.
    crossings = [replace(each, length_m=each.length_m + high - low) for each in _crossings(rng, scenario, centre)]
    fence = [post for post in _fence(boundary) if all(post.shape.distance(c.line()) > 0.8 for c in crossings)]
    start = _start(rng, lane, 1.8)
    return Layout(CLASSES, start, lane[-1], fence, crossings, crops, weeds, None, lines, area, boundary)


def turf(scenario: Scenario, rng: np.random.Generator) -> Layout:
    """A lawn inside a mown margin on which the robot turns. Its weeds grow in patches."""
    length, low = scenario.row_length_m, -0.75
    area = box(0, low, length, low + LAWN_WIDTH_M)
    weeds = _weeds(rng, scenario.weeds_per_m2, [0, low], [length, low + LAWN_WIDTH_M])
    patches = rng.uniform([0.4, low + 0.4], [length - 0.4, low + LAWN_WIDTH_M - 0.4], (max(1, len(weeds) // 15), 2))
    weeds[:, :2] = patches[rng.integers(len(patches), size=len(weeds))] + rng.uniform(-0.35, 0.35, (len(weeds), 2))
    boundary = box(-HEADLAND_M, low - 0.8, length + HEADLAND_M, low + LAWN_WIDTH_M + 0.8)
    lane = np.array([[0, 0], [length, 0]])
    start, crossings = Pose2(-HEADLAND_M + 1.0), _crossings(rng, scenario, lambda x: 0 * x)
    fence = [post for post in _fence(boundary) if all(post.shape.distance(c.line()) > 0.8 for c in crossings)]
    classes = ("turf", *CLASSES[1:])
    return Layout(classes, start, lane[-1], fence, crossings, weeds=weeds, area=area, boundary=boundary)
