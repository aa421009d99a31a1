"""What stands where: the ground truth of a world, in metres in the world frame."""

from dataclasses import dataclass, field

import numpy as np
from shapely import LineString, Polygon, affinity, box

from weed_core.geometry import Floats, Pose2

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
    from_cover: bool = False

    def line(self) -> LineString:
        return LineString([self.start.xy, self.start.apply([self.length_m, 0])])


@dataclass(frozen=True)
class Layout:
    """Plants are rows of (x, y, radius, height). `lane` is the centre line to follow, where there is one.

    A field has the lines of its `rows`, the `area` in which weeds count, and a `boundary` round its headlands.
    """

    classes: tuple[str, ...]
    start: Pose2
    goal: Floats
    obstacles: list[Obstacle]
    crossings: list[Crossing]
    crops: Floats = field(default_factory=lambda: np.empty((0, 4)))
    weeds: Floats = field(default_factory=lambda: np.empty((0, 4)))
    lane: Floats | None = None
    rows: list[Floats] = field(default_factory=list)
    area: Polygon | None = None
    boundary: Polygon | None = None
    reference_length_m: float | None = None
    row_spacing_m: float = 0.75


def rectangle(centre: Floats, length_m: float, width_m: float, yaw: float = 0.0) -> Polygon:
    shape = affinity.rotate(box(-length_m / 2, -width_m / 2, length_m / 2, width_m / 2), yaw, use_radians=True)
    return affinity.translate(shape, *centre)


def crossing_at(rng: np.random.Generator, meeting: Floats, yaw: float, reach_m: float) -> Crossing:
    return Crossing(Pose2.at(meeting, yaw) @ Pose2(-reach_m), 2 * reach_m, rng.uniform(*PERSON_SPEEDS_MPS))
