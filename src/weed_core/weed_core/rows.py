"""Crop rows on the ground, as perception finds them and the planner follows them."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from weed_core.geometry import Floats, Pose2, wrap_angle


class Mode(StrEnum):
    """Who decides what may be sprayed and driven over."""

    MODEL = "model"
    ROWS = "rows"
    NOTHING = "nothing"

    @property
    def meaning(self) -> str:
        return {
            Mode.MODEL: "The model is trusted, so its classes count.",
            Mode.ROWS: "The model is not trusted, so all in the rows is protected and only weeds between them count.",
            Mode.NOTHING: "The model is not trusted and no rows are in view, so nothing is treated.",
        }[self]


def mode_shares(frames: Counter[str]) -> dict[str, float]:
    """Take how many frames were in each mode."""
    return {mode.value: frames[mode] / frames.total() for mode in Mode}


@dataclass(frozen=True)
class Rows:
    """`lines_m[row, point]` are the rows' middles in the odometry frame, in their order across the field."""

    lines_m: Floats
    spacing_m: float
    width_m: float

    def seen_from(self, pose: Pose2) -> tuple[float, float]:
        """Return the rows' angle to the robot's heading, within ±90°, and how far to the left one of them passes it."""
        local_m = pose.to_local(self.lines_m)
        along_m = (local_m[:, -1] - local_m[:, 0]).sum(axis=0)
        angle_rad = wrap_angle(2 * math.atan2(along_m[1], along_m[0])) / 2
        offsets_m = Pose2(yaw=-angle_rad).apply(local_m.mean(axis=1))[:, 1]
        # The nearest rows say most, since those far to the side are seen at a slant.
        weights = 1 / (1 + (offsets_m / (2 * self.spacing_m)) ** 4)
        wave = weights @ np.exp(1j * math.tau * offsets_m / self.spacing_m)
        return angle_rad, float(np.angle(wave)) / math.tau * self.spacing_m
