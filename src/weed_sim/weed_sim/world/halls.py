"""The two halls of the KD-SegNet paper."""

import math
from dataclasses import replace

import numpy as np
from shapely import Point

from weed_core.geometry import Floats, Pose2
from weed_sim.scenario import Scenario
from weed_sim.world.layout import Crossing, Layout, Obstacle, crossing_at, rectangle

HALL_HALF_M = 10.0
COVER_M = 3.0, 0.7, 2.0  # The length, depth and height of a shelf that hides someone.
COVER_FROM_ROUTE_M = 0.9, 2.0
BEHIND_COVER_M = 0.45  # From its back to the middle of the person,
INTO_COVER_M = 1.2  # who waits this far from its end.


def _hidden(rng: np.random.Generator, crossing: Crossing, bearing: float) -> tuple[Crossing, Obstacle]:
    """Start a crossing behind a shelf, which stands along it on the side from which the robot comes."""
    meeting = crossing.start @ Pose2(crossing.length_m / 2)
    length_m, depth_m, height_m = COVER_M
    end_m = rng.uniform(*COVER_FROM_ROUTE_M)
    aside_m = math.copysign(BEHIND_COVER_M + depth_m / 2, math.sin(meeting.yaw - bearing))
    shelf = rectangle(meeting.apply([-end_m - length_m / 2, aside_m]), length_m, depth_m, meeting.yaw)
    before_m = end_m + INTO_COVER_M
    walk = replace(
        crossing, start=meeting @ Pose2(-before_m), length_m=before_m + crossing.length_m / 2, from_cover=True
    )
    return walk, Obstacle("shelf", shelf, height_m)


def hall(scenario: Scenario, rng: np.random.Generator) -> Layout:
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
        crossings.append(crossing_at(rng, on_route(share), across - (-1) ** index * math.pi / 2, 4.5))

    span = 2 * HALL_HALF_M + 0.4
    obstacles = [
        Obstacle("wall", rectangle(Pose2(yaw=yaw).apply([HALL_HALF_M + 0.1, 0]), 0.2, span, yaw), 3.0)
        for yaw in np.arange(4) * math.pi / 2
    ]
    for index, crossing in enumerate(crossings if scenario.people_from_cover else ()):
        crossings[index], cover = _hidden(rng, crossing, bearing)
        obstacles.append(cover)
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
            "shelf", rectangle(centre, rng.uniform(2, 4), rng.uniform(0.6, 0.9), yaw), rng.uniform(1.6, 2.4)
        )

    def crate(centre: Floats) -> Obstacle:
        shape = rectangle(centre, rng.uniform(0.4, 1.0), rng.uniform(0.4, 0.8), rng.uniform(0, math.pi))
        return Obstacle("crate", shape, rng.uniform(0.3, 1.1), mapped=False)

    # A shelf and loose crates stand on the straight route, so that neither a line nor the map alone gets through.
    any(place(shelf(on_route(rng.uniform(0.42, 0.62)) + rng.uniform(-1, 1, 2), math.pi / 2)) for _ in range(30))
    for low, high in ((0.1, 0.4), (0.65, 0.92), (0.1, 0.9)):
        any(place(crate(on_route(rng.uniform(low, high)) + rng.normal(0, 0.04 * tries, 2))) for tries in range(40))
    radius, corners = rng.uniform(0.2, 0.35), rng.choice([1, 4])
    for site in np.mgrid[-7.5:8:5, -7.5:8:5].reshape(2, -1).T + rng.uniform(-0.5, 0.5, 2):
        place(Obstacle("pillar", Point(site).buffer(radius, corners), 3.0))
    for _ in range(8):
        any(place(shelf(rng.uniform(-8, 8, 2), float(rng.choice([0, math.pi / 2])))) for _ in range(20))
    for _ in range(5):
        any(place(crate(rng.uniform(-8, 8, 2))) for _ in range(20))
    return Layout(
        ("floor", "obstacle", "person"), Pose2.at(start, bearing + rng.uniform(-0.5, 0.5)), goal, obstacles, crossings
    )
