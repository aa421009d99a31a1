"""The robot's body and motion, and the people around it."""

import itertools
import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import shapely
from pydantic import Field, field_validator, model_validator

from weed_core.config import Config
from weed_core.geometry import Floats, Pose2, resample

STEERING_BASE_M = 0.5
STEERING_MIN_SPEED_MPS = 0.1
NO_WEED = 0  # As the weed of a pulse that tests a nozzle.
DRY_RUN = "dry run"  # As the reason for which nozzles stay closed.


@cache
def _polygon(corners: tuple[float, ...]) -> shapely.Polygon:
    return shapely.Polygon(np.reshape(corners, (-1, 2)))


@cache
def _outline(corners: tuple[float, ...], spacing_m: float) -> Floats:
    ring = np.array(_polygon(corners).exterior.coords)
    return np.vstack([resample(np.array(side), spacing_m)[1:] for side in itertools.pairwise(ring)])


class Body(Config):
    """A diff-drive or Ackermann robot. Its base frame is the middle of the axle that does not steer."""

    length_m: float = Field(0.42, gt=0, le=10, description="Footprint along the direction of travel.")
    width_m: float = Field(0.33, gt=0, le=10, description="Footprint across it.")
    footprint_m: list[float] = Field(
        [], max_length=200, description="Corners [[x, y], …] in place of that centred rectangle."
    )
    min_turn_radius_m: float = Field(0.0, ge=0, le=20, description="0 for a robot that can turn on the spot.")
    track_m: float = Field(
        0.0, ge=0, le=10, description="Between the wheels of a robot that straddles its crop; else 0."
    )
    wheel_width_m: float = Field(0.1, gt=0, le=2, description="Width of such a robot's wheel tracks.")
    max_speed_mps: float = Field(1.0, gt=0, le=5, description="Top speed.")
    max_turn_radps: float = Field(1.2, gt=0, le=6, description="Top turning rate.")
    max_accel_mps2: float = Field(1.0, gt=0, le=20, description="Acceleration and ordinary braking.")
    max_brake_mps2: float = Field(2.0, gt=0, le=20, description="Hardest braking that the base achieves.")
    max_turn_accel_radps2: float = Field(3.0, gt=0, le=50, description="Angular acceleration.")
    command_delay_s: float = Field(0.1, ge=0, le=1, description="From a frame's stamp until its command acts.")

    @field_validator("footprint_m", mode="before")
    @classmethod
    def _flatten(cls, value: Any) -> Any:
        """ROS parameters cannot nest lists."""
        nested = isinstance(value, list) and all(isinstance(corner, list) and len(corner) == 2 for corner in value)
        return list(itertools.chain(*value)) if nested else value

    @model_validator(mode="after")
    def _is_a_shape(self) -> "Body":
        if self.footprint_m and (len(self.footprint_m) < 6 or len(self.footprint_m) % 2):
            raise ValueError("footprint_m needs three or more [x, y] corners")
        if not (self.polygon.is_valid and self.polygon.contains(shapely.Point(0, 0)) and self.reach_m < 15):
            raise ValueError("footprint_m must go round the base frame, in metres, without crossing itself")
        return self

    @property
    def _corners(self) -> tuple[float, ...]:
        x, y = self.length_m / 2, self.width_m / 2
        return tuple(self.footprint_m) or (x, y, -x, y, -x, -y, x, -y)

    @property
    def polygon(self) -> shapely.Polygon:
        return _polygon(self._corners)

    @property
    def reach_m(self) -> float:
        """From the base frame to the farthest corner."""
        return float(np.linalg.norm(self.corners(), axis=1).max())

    @property
    def inner_radius_m(self) -> float:
        """From the base frame to the nearest edge."""
        return float(self.polygon.exterior.distance(shapely.Point(0, 0)))

    def corners(self) -> Floats:
        return np.reshape(self._corners, (-1, 2))

    def outline(self, spacing_m: float) -> Floats:
        """Return points round the footprint, the corners among them."""
        return _outline(self._corners, spacing_m)

    def wheel_tracks(self) -> shapely.MultiPolygon:
        """Return the two strips, as long as the body, that a straddling robot must keep off the crop."""
        rear, _, front, _ = self.polygon.bounds
        sides = np.add.outer([-self.track_m / 2, self.track_m / 2], [-self.wheel_width_m / 2, self.wheel_width_m / 2])
        return shapely.MultiPolygon([shapely.box(rear, right, front, left) for right, left in sides])

    def wheel_outline(self, spacing_m: float) -> Floats:
        """Return points round each of those strips, or none for a robot that does not straddle."""
        rings = [tuple(np.ravel(strip.exterior.coords[:-1])) for strip in self.wheel_tracks().geoms if self.track_m]
        return np.vstack([np.empty((0, 2)), *(_outline(ring, spacing_m) for ring in rings)])

    def distance_to(self, pose: Pose2, points: Floats) -> Floats:
        """Return how far each point lies outside the footprint at `pose`."""
        distances: Floats = shapely.distance(self.polygon, shapely.points(pose.to_local(points)))
        return distances


class Velocity(NamedTuple):
    speed_mps: float = 0.0
    turn_radps: float = 0.0

    def scaled(self, share: float) -> "Velocity":
        """Return the velocity on the same arc."""
        return Velocity(self.speed_mps * share, self.turn_radps * share)

    @property
    def steering_rad(self) -> float:
        """The angle at which a car with a 0.5 m wheelbase would steer on the same arc."""
        return math.atan(STEERING_BASE_M * self.turn_radps / self.speed_mps) if self.speed_mps else 0.0


STOP = Velocity()


@dataclass(frozen=True)
class Person:
    """A tracked person, in the odometry frame. `unseen_s` is the time since the last sighting."""

    id: int
    position_m: Floats
    velocity_mps: Floats
    radius_m: float
    unseen_s: float = 0.0

    @property
    def speed_mps(self) -> float:
        return math.hypot(*self.velocity_mps)


@dataclass(frozen=True)
class Plant:
    """One frame's sighting of a weed, and the ground near it that looked like crop, in the odometry frame.

    One that is `withheld` may be crop for all that is known, so it counts for the map and not for the spray.
    """

    position_m: Floats
    radius_m: float
    crop_m: Floats
    withheld: bool = False


@dataclass(frozen=True)
class Pulse:
    """One nozzle is open between two times, counted from a frame's stamp."""

    nozzle: int
    start_s: float
    end_s: float
    weed_id: int
