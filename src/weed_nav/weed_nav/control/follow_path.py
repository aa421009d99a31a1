"""The task of following someone else's path, which may cross itself or end where it began."""

import math

import numpy as np

from weed_core.geometry import Floats, arc_lengths, nearest_index, resample
from weed_nav.control.tasks import WAIT, Guidance, Observation, Status, TaskError, arrival, require_finite
from weed_nav.routing.route import PATH_SPACING_M, points_in

MAX_PATH_M = 1e5
SEARCHED_M = 1.5  # The robot's place is looked for this far along.
FIRST_PLACE_SLACK_M = 0.3  # At the start, it is the first point that is nearly the nearest.
HANDED_ON_M = 12.0
END_M = 1.0
RETURN_M = 0.1


def until_return(path: Floats, here_m: Floats) -> Floats:
    """Cut a path before it comes back past the robot, or the controller could take that part for the nearest."""
    apart_m = np.linalg.norm(path - here_m, axis=1)
    returns = apart_m < apart_m[0] + RETURN_M
    returns[: points_in(SEARCHED_M) + 1] = False
    return path[: returns.argmax()] if returns.any() else path


class FollowPath:
    def __init__(self, points_m: Floats, yaw: float | None, tolerance_m: float) -> None:
        require_finite(points_m, "path", yaw)
        if arc_lengths(points_m)[-1] > MAX_PATH_M:
            raise TaskError(Status.BAD_GOAL, f"The path is longer than the limit of {MAX_PATH_M / 1000:g} km.")
        self._points_m = resample(points_m, PATH_SPACING_M)
        self._yaw = yaw
        self._tolerance_m = tolerance_m
        self._has_started = False
        self._is_there = False

    def guide(self, seen: Observation, step_s: float) -> Guidance:
        if seen.odom_from_task is None:
            return WAIT
        here_m = seen.odom_from_task.to_local(seen.pose.xy)
        self._points_m = self._points_m[min(self._place(here_m), len(self._points_m) - 2) :]
        self._has_started = True
        remaining_m = (len(self._points_m) - 2) * PATH_SPACING_M
        self._is_there |= remaining_m < END_M and math.dist(self._points_m[-1], here_m) < self._tolerance_m
        if self._is_there:
            return arrival(seen.odom_from_task, self._yaw)
        ahead_m = until_return(self._points_m[: points_in(HANDED_ON_M)], here_m)
        return Guidance(seen.odom_from_task.apply(ahead_m), remaining_m)

    def _place(self, here_m: Floats) -> int:
        if self._has_started:
            return nearest_index(self._points_m[: points_in(SEARCHED_M)], here_m)
        distances_m = np.linalg.norm(self._points_m - here_m, axis=1)
        return int((distances_m < distances_m.min() + FIRST_PLACE_SLACK_M).argmax())
