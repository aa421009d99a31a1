"""The robot's body and motion, and the people around it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from weed_core.config import Config
from weed_core.geometry import Floats, Pose2, resample

STEERING_BASE_M = 0.5
STEERING_MIN_SPEED_MPS = 0.1


class Body(Config):
    """A diff-drive robot with a rectangular footprint centred on its base frame."""

    length_m: float = Field(0.42, gt=0, le=10, description="Footprint along the direction of travel.")
    width_m: float = Field(0.33, gt=0, le=10, description="Footprint across it.")
    max_speed_mps: float = Field(1.0, gt=0, le=5, description="Top speed.")
    max_turn_radps: float = Field(1.2, gt=0, le=6, description="Top turning rate.")
    max_accel_mps2: float = Field(1.0, gt=0, le=20, description="Acceleration and ordinary braking.")
    max_brake_mps2: float = Field(2.0, gt=0, le=20, description="Hardest braking that the base achieves.")
    max_turn_accel_radps2: float = Field(3.0, gt=0, le=50, description="Angular acceleration.")
    command_delay_s: float = Field(0.1, ge=0, le=1, description="From a frame's stamp until its command acts.")

    def corners(self) -> Floats:
        return np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) * [self.length_m / 2, self.width_m / 2]

    def outline(self, spacing_m: float) -> Floats:
        """Return points round the footprint, the corners among them."""
        corners = self.corners()
        return np.vstack([resample(corners[[side - 1, side]], spacing_m)[1:] for side in range(4)])

    def distance_to(self, pose: Pose2, points: Floats) -> Floats:
        """Return how far each point lies outside the footprint at `pose`."""
        outside = np.abs(pose.inverse().apply(points)) - self.corners()[0]
        distances: Floats = np.linalg.norm(np.maximum(outside, 0), axis=-1)
        return distances


class Velocity(NamedTuple):
    speed_mps: float = 0.0
    turn_radps: float = 0.0

    @property
    def steering_rad(self) -> float:
        """The angle at which a car with a 0.5 m wheelbase would steer on the same arc."""
        return math.atan(STEERING_BASE_M * self.turn_radps / self.speed_mps) if self.speed_mps else 0.0


STOP = Velocity()


@dataclass(frozen=True)
class Person:
    """A tracked person, in the odometry frame."""

    id: int
    position_m: Floats
    velocity_mps: Floats
    radius_m: float
