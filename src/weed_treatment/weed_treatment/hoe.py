"""Keeps a hoe's blades between the rows: how far to shift it sideways, and when it may be in the ground."""

import math
from typing import NamedTuple

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.robot import Velocity
from weed_core.rows import Rows
from weed_treatment.settings import Hoe

MOST_ANGLE_RAD = 0.12
MOST_SPACING_ERROR = 0.1
SMOOTHING_M = 0.4  # Of driving, over which the shift follows the rows.
SETTLED_M = 0.03
LEAD_IN_M = 0.3  # The blades go in this far before the rows.
LEAST_ROWS = 2


class HoeCommand(NamedTuple):
    """It is lowered unless there is a reason to lift it."""

    side_shift_m: float
    lifted_for: str = ""


class HoeGuide:
    def __init__(self, settings: Hoe) -> None:
        self._settings = settings
        self._shift_m = 0.0
        self._stamp_s = -math.inf

    def update(self, rows: Rows | None, pose: Pose2, velocity: Velocity, stamp_s: float) -> HoeCommand:
        step_s = max(stamp_s - self._stamp_s, 0.0)
        self._stamp_s = stamp_s
        if rows is None:
            return HoeCommand(self._shift_m, "No rows are in view.")
        if abs(rows.spacing_m / self._settings.spacing_m - 1) > MOST_SPACING_ERROR:
            return HoeCommand(self._shift_m, "The rows are not as far apart as hoe.spacing_m.")
        tool = pose.driven(*velocity, self._settings.lag_s) @ Pose2(self._settings.forward_m)
        wanted_m = self._wanted_shift_m(rows, tool)
        if wanted_m is None or velocity.speed_mps < 0 or abs(rows.seen_from(tool)[0]) > MOST_ANGLE_RAD:
            return HoeCommand(self._shift_m, "The hoe is on the headland.")

        most_m = self._settings.max_shift_m
        is_far_off = abs(wanted_m - self._shift_m) > SETTLED_M
        share = 1.0 if is_far_off else min(velocity.speed_mps * min(step_s, 1.0) / SMOOTHING_M, 1.0)
        self._shift_m = float(np.clip(self._shift_m + share * (wanted_m - self._shift_m), -most_m, most_m))
        if abs(wanted_m) > most_m:
            return HoeCommand(self._shift_m, "The rows are beyond the hoe's side-shift.")
        return HoeCommand(self._shift_m, "The hoe is moving to the rows." if is_far_off else "")

    def _wanted_shift_m(self, rows: Rows, tool: Pose2) -> float | None:
        """Return None unless the hoe is level with rows that lie between its blades."""
        settings = self._settings
        lefts_m = np.array([_crossing_m(line_m) for line_m in tool.to_local(rows.lines_m)])
        lefts_m = lefts_m[np.abs(lefts_m) < max(settings.blades - 1, LEAST_ROWS) * settings.spacing_m / 2]
        if len(lefts_m) < LEAST_ROWS:
            return None
        middle = 0.5 if settings.blades % 2 else 0.0  # With an odd number, a blade is in the middle, and no row.
        places = lefts_m / settings.spacing_m - middle
        return float(np.mean(places - np.round(places))) * settings.spacing_m


def _crossing_m(line_m: Floats) -> float:
    """Return how far to the left a row passes, or NaN where it has ended."""
    ahead_m, left_m = line_m[np.argsort(line_m[:, 0])].T
    return float(np.interp(0, ahead_m, left_m)) if ahead_m[0] - LEAD_IN_M < 0 < ahead_m[-1] else math.nan
