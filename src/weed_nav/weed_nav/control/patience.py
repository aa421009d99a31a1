"""Watches the robot's progress, and says when to try a recovery or to give up."""

import math

import numpy as np

from weed_core.geometry import Floats
from weed_nav.control.tasks import Guidance, Status, TaskError
from weed_nav.settings import Planning

PROGRESS_M = 0.3
HALTED_S = 0.45  # Before the first recovery. Each later one waits this much longer.
RECOVER_AFTER_SHARE = 1 / 3  # Of the patience, for a robot that moves but gets nowhere.
MAX_DETOUR_M = 100.0  # A robot that keeps moving but gets no nearer for this far is going round in circles.


class Patience:
    """`tries` counts the recoveries since the robot last came nearer to its goal."""

    def __init__(self, settings: Planning) -> None:
        self._settings = settings
        self.tries = 0
        self._anchor_m = np.full(2, math.nan)
        self._nearest_m = math.inf
        self._detour_m = 0.0
        self._standing_s = 0.0
        self._halted_s = 0.0

    def wait(self, here_m: Floats, guidance: Guidance, step_s: float, has_excuse: bool) -> None:
        """Count one frame. With an excuse, such as a person in the way, the longer patience counts."""
        settings = self._settings
        self._standing_s += step_s * (settings.patience_s / settings.person_patience_s if has_excuse else 1)
        if not math.dist(here_m, self._anchor_m) < PROGRESS_M:
            self._has_moved_on(here_m, guidance)

    def wants_recovery(self, guidance: Guidance, step_s: float, is_halted: bool, is_person_near: bool) -> bool:
        """Raise TaskError once all hope is gone."""
        settings = self._settings
        is_free_to_move = len(guidance.path) > 0 and not (is_person_near or guidance.lane_mps)
        may_recover = is_free_to_move and self.tries < settings.recoveries
        self._halted_s = self._halted_s + step_s if is_halted and may_recover else 0.0
        has_halted = self._halted_s > HALTED_S * (1 + self.tries)
        if may_recover and (has_halted or self._standing_s > RECOVER_AFTER_SHARE * settings.patience_s):
            self.tries += 1
            self._standing_s = 0.0
            self._halted_s = 0.0
            return True
        if self._standing_s > settings.patience_s:
            cause = "A person stays in the way." if is_person_near else "No safe move follows the route."
            raise TaskError(Status.STUCK, f"The robot makes no progress. {cause}")
        return False

    def _has_moved_on(self, here_m: Floats, guidance: Guidance) -> None:
        gained_m = math.inf if guidance.lane_mps else self._nearest_m - guidance.remaining_m
        self._anchor_m = here_m
        self._standing_s = 0.0
        self._nearest_m = min(self._nearest_m, guidance.remaining_m)
        self._detour_m = 0.0 if gained_m > 0 else self._detour_m + PROGRESS_M
        if not gained_m < PROGRESS_M / 2:
            self.tries = 0
        if self._detour_m > MAX_DETOUR_M:
            raise TaskError(Status.UNREACHABLE, f"The robot drove {MAX_DETOUR_M:g} m and came no nearer to the goal.")
