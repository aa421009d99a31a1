"""What stands where: the ground truth of a world, in metres in the world frame."""

import math
from dataclasses import dataclass, field

import numpy as np
from shapely import LineString, Point, Polygon, affinity, box

from weed_core.geometry import Floats, Pose2
from weed_sim.scenario import Scenario

ROW_SPACING_M = 0.75
ROWS = 6
PLANT_SPACING_M = 0.25
HALL_HALF_M = 10.0
PERSON_RADIUS_M = 0.25
PERSON_SPEEDS_MPS = (0.8, 1.4)


@dataclass(frozen=True)
class Obstacle:
    kind: str
    shape: Polygon
    height_m: float
    mapped: bool = True


@dataclass(frozen=True)
class Crossing:
    """A person's straight walk across the robot's way."""

    start: Pose2
    length_m: float
    speed_mps: float

    def line(self) -> LineString:
        return LineString([self.start.xy, self.start.apply([self.length_m, 0])])


@dataclass(frozen=True)
class Layout:
    """Plants are rows of (x, y, radius, height). `lane` is the centre line to follow, where there is one."""

    classes: tuple[str, ...]
    start: Pose2
    goal: Floats
    obstacles: list[Obstacle]
    crossings: list[Crossing]
    crops: Floats = field(default_factory=lambda: np.empty((0, 4)))
    weeds: Floats = field(default_factory=lambda: np.empty((0, 4)))
    lane: Floats | None = None


def make_layout(scenario: Scenario) -> Layout:
    rng = np.random.default_rng([scenario.seed, sum(scenario.layout.encode())])
    return _rows(scenario, rng) if scenario.layout == "rows" else _hall(scenario, rng)


def _rectangle(centre: Floats, length_m: float, width_m: float, yaw: float = 0.0) -> Polygon:
    shape = affinity.rotate(box(-length_m / 2, -width_m / 2, length_m / 2, width_m / 2), yaw, use_radians=True)
    return affinity.translate(shape, *centre)


def _crossing(rng: np.random.Generator, meeting: Floats, yaw: float, reach_m: float) -> Crossing:
    return Crossing(Pose2.at(meeting, yaw) @ Pose2(-reach_m), 2 * reach_m, rng.uniform(*PERSON_SPEEDS_MPS))


def _rows(scenario: Scenario, rng: np.random.Generator) -> Layout:
    length = scenario.row_length_m
    sway, wavelength, phase = rng.uniform(0.05, 0.2), rng.uniform(12, 20), rng.uniform(0, math.tau)

    def centre(x: Floats) -> Floats:
        return sway * (np.sin(math.tau * x / wavelength + phase) - math.sin(phase))

    sites = np.arange(0, length, PLANT_SPACING_M) + rng.uniform(0, PLANT_SPACING_M, (ROWS, 1))
    across = (np.arange(ROWS)[:, None] - (ROWS - 1) / 2) * ROW_SPACING_M + centre(sites)
    points = np.stack([sites, across], -1)[rng.random(sites.shape) >= 0.1]
    points += rng.uniform(-0.02, 0.02, points.shape)
    crops = np.column_stack([points, rng.uniform([0.06, 0.10], [0.125, 0.25], points.shape)])

    half_width = ROWS * ROW_SPACING_M / 2 + 0.5
    count = round(scenario.weeds_per_m2 * (length + 4) * 2 * half_width)
    weeds = rng.uniform([-1, -half_width, 0.015, 0.01], [length + 3, half_width, 0.05, 0.05], (count, 4))

    side = rng.choice([-1, 1])
    places = length * (np.arange(scenario.people) + rng.uniform(0.4, 0.7, scenario.people)) / max(scenario.people, 1)
    crossings = [
        _crossing(rng, np.array([x, centre(x)]), side * (-1) ** index * (math.pi / 2 + rng.uniform(-0.2, 0.2)), 3.5)
        for index, x in enumerate(places)
    ]
    obstacles = [
        Obstacle("post", Point(x, y).buffer(0.06, 2), 1.2) for x in np.arange(-3, length + 8, 2.5) for y in (-5.5, 5.5)
    ]
    for x in rng.uniform(0, length, 4):
        bale = _rectangle(np.array([x, rng.choice([-1, 1]) * rng.uniform(3.6, 4.6)]), 1.0, 0.5, rng.uniform(0, math.pi))
        if all(bale.distance(crossing.line()) > 0.8 for crossing in crossings):
            obstacles.append(Obstacle("crate", bale, rng.uniform(0.4, 0.9)))
    obstacles.append(Obstacle("wall", _rectangle(np.array([length + 9, 0]), 0.5, 14), rng.uniform(1, 2)))

    along = np.linspace(0, length, math.ceil(length / 0.1) + 1)
    lane = np.column_stack([along, centre(along)])
    heading = math.atan2(*(lane[1] - lane[0])[::-1])
    start = Pose2(0, 0, heading) @ Pose2(-0.6, rng.uniform(-0.04, 0.04), rng.uniform(-0.05, 0.05))
    classes = ("soil", "crop", "weed", "obstacle", "person")
    return Layout(classes, start, lane[-1] + [3, 0], obstacles, crossings, crops, weeds, lane)


def _hall(scenario: Scenario, rng: np.random.Generator) -> Layout:
    diagonal = scenario.layout == "hall-crossing"
    ends = np.array([[-7.5, -6.5], [7.5, 6.5]] if diagonal else [[-8.0, 0.0], [8.0, 0.0]])
    start, goal = ends + rng.uniform(-1, 1, (2, 2)) * [0.5, 1.0 if diagonal else 2.5]
    bearing = math.atan2(*(goal - start)[::-1])

    def on_route(share: float) -> Floats:
        point: Floats = start + share * (goal - start)
        return point

    crossings = []
    for index, share in enumerate(np.linspace(0.32, 0.72, scenario.people) + rng.uniform(-0.03, 0.03, scenario.people)):
        across = bearing + rng.uniform(-0.4, 0.4) if diagonal else 0.0
        crossings.append(_crossing(rng, on_route(share), across - (-1) ** index * math.pi / 2, 4.5))

    span = 2 * HALL_HALF_M + 0.4
    obstacles = [
        Obstacle("wall", _rectangle(Pose2(yaw=yaw).apply([HALL_HALF_M + 0.1, 0]), 0.2, span, yaw), 3.0)
        for yaw in np.arange(4) * math.pi / 2
    ]
    kept_clear = [crossing.line().buffer(0.8) for crossing in crossings] + [
        Point(end).buffer(1.3) for end in (start, goal)
    ]

    def place(obstacle: Obstacle) -> bool:
        """Add an obstacle if it leaves a passage to every other one."""
        crowded = any(obstacle.shape.distance(other.shape) < 1.2 for other in obstacles)
        fits = not crowded and not any(obstacle.shape.intersects(area) for area in kept_clear)
        obstacles.extend([obstacle] * fits)
        return fits

    def shelf(centre: Floats, yaw: float) -> Obstacle:
        return Obstacle(
            "shelf", _rectangle(centre, rng.uniform(2, 4), rng.uniform(0.6, 0.9), yaw), rng.uniform(1.6, 2.4)
        )

    def crate(centre: Floats) -> Obstacle:
        shape = _rectangle(centre, rng.uniform(0.4, 1.0), rng.uniform(0.4, 0.8), rng.uniform(0, math.pi))
        return Obstacle("crate", shape, rng.uniform(0.3, 1.1), mapped=False)

    # A shelf and loose crates stand on the straight route, so that neither a line nor the map alone gets through.
    any(place(shelf(on_route(rng.uniform(0.42, 0.62)) + rng.uniform(-1, 1, 2), math.pi / 2)) for _ in range(30))
    for low, high in ((0.1, 0.4), (0.65, 0.92), (0.1, 0.9)):
        any(place(crate(on_route(rng.uniform(low, high)) + rng.normal(0, 0.04 * tries, 2))) for tries in range(40))
    radius, corners = rng.uniform(0.2, 0.35), rng.choice([1, 4])
    for site in np.mgrid[-7.5:8:5, -7.5:8:5].reshape(2, -1).T + rng.uniform(-0.5, 0.5, 2):
        place(Obstacle("pillar", Point(site).buffer(radius, corners), 3.0))
    for _ in range(8):
        any(place(shelf(rng.uniform(-8, 8, 2), rng.choice([0, math.pi / 2]))) for _ in range(20))
    for _ in range(5):
        any(place(crate(rng.uniform(-8, 8, 2))) for _ in range(20))
    return Layout(
        ("floor", "obstacle", "person"), Pose2.at(start, bearing + rng.uniform(-0.5, 0.5)), goal, obstacles, crossings
    )
