"""What the robot can be asked to do. Each task gives the navigator a path to follow at every frame."""

import math
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

import numpy as np

from weed_core.geometry import Floats, Pose2, arc_lengths, resample
from weed_core.grid import Grid
from weed_core.robot import Person, Velocity
from weed_nav.routing.astar import NoPathError
from weed_nav.routing.map_route import MapRouter
from weed_nav.routing.route import PATH_SPACING_M, Router

NO_POINTS = np.empty((0, 2))
NO_PATH_S = 2.0  # A way that stays shut this long is not a flicker in the mask.
PASSING_M = 0.5
MAX_GOAL_M = 1e7
MAX_PATH_M = 1e5
_EDGE_M, _EDGE_SLACK_M, _STRAYED_M = 1.5, 1.0, 3.0
_MAP_REPLAN_S = 1.0


class Status(Enum):
    IDLE = "idle"
    DRIVING = "driving"
    ARRIVED = "arrived"
    CANCELLED = "cancelled"
    UNREACHABLE = "unreachable"
    STUCK = "stuck"
    BAD_GOAL = "bad_goal"
    NO_ROWS = "no_rows"
    NO_HEADLAND = "no_headland"
    NO_POSITION = "no_position"


class TaskError(Exception):
    def __init__(self, status: Status, detail: str) -> None:
        super().__init__(detail)
        self.status = status


@dataclass(frozen=True)
class Observation:
    """One frame's knowledge, in the odometry frame. `applied` is the last command that safety let through.

    `odom_from_task` places the task's frame, and `odom_from_map` that of `maps`. Either is None while unknown.
    """

    grid: Grid
    people: Sequence[Person]
    pose: Pose2
    measured: Velocity
    applied: Velocity
    odom_from_task: Pose2 | None = field(default_factory=Pose2)
    maps: MapRouter | None = None
    odom_from_map: Pose2 | None = None
    armed: bool = True
    late_s: float = 0.0  # How much longer than the robot's usual delay this frame has taken.

    @property
    def known_map(self) -> Grid | None:
        if not (self.maps and self.odom_from_map):
            return None
        return replace(self.maps.map, origin=self.odom_from_map @ self.maps.map.origin)


@dataclass(frozen=True)
class Guidance:
    """Without a path, the robot stops. `there` ends the task, after a turn to `yaw` if that is given.

    With `lane_mps`, the robot keeps to the path, and waits instead of swerving or recovering.
    """

    path: Floats
    remaining_m: float
    there: bool = False
    yaw: float | None = None
    lane_mps: float | None = None


class Task(Protocol):
    def guide(self, seen: Observation, step_s: float) -> Guidance:
        """Raise TaskError if the task cannot be done."""


def require_finite(points_m: Floats, what: str) -> None:
    if not len(points_m):
        raise TaskError(Status.BAD_GOAL, f"The {what} has no poses.")
    if not (np.abs(points_m) < MAX_GOAL_M).all():
        bad = points_m[~(np.abs(points_m) < MAX_GOAL_M).all(1)][0]
        raise TaskError(Status.BAD_GOAL, f"The {what} {bad.tolist()} is not a finite position.")


class GoThrough:
    """Passes each of some points, and stops at the last."""

    def __init__(self, router: Router, points_m: Floats, yaw: float | None = None) -> None:
        require_finite(points_m if yaw is None else np.vstack([points_m, [yaw, 0]]), "goal")
        self.points_m, self._yaw, self._router, self._settings = points_m, yaw, router, router.settings
        self._path, self._frames, self._no_path_s, self._why, self._there = NO_POINTS, 0, 0.0, "", False
        self._forget_map_route()

    def _forget_map_route(self) -> None:
        self._across: Floats | None = None
        self._pending: Future[Floats] | None = None
        self._maps: MapRouter | None = None
        self._asked_s, self._map_error = -math.inf, ""

    def guide(self, seen: Observation, step_s: float) -> Guidance:
        if seen.odom_from_task is None:
            return Guidance(NO_POINTS, math.inf)
        points_m, here_m = seen.odom_from_task.apply(self.points_m), seen.pose.xy
        while len(points_m) > 1 and math.dist(points_m[0], here_m) < max(PASSING_M, self._settings.goal_tolerance_m):
            self.points_m, points_m, self._frames = self.points_m[1:], points_m[1:], 0
            self._forget_map_route()
        # Once there, a wandering fix or the stopping distance must not start the robot off again.
        near_m = self._settings.goal_tolerance_m * (2 if self._there else 1)
        self._there = len(points_m) == 1 and math.dist(points_m[0], here_m) < near_m
        if self._there:
            return Guidance(NO_POINTS, 0.0, True, None if self._yaw is None else seen.odom_from_task.yaw + self._yaw)
        if self._frames % self._settings.replan_frames == 0:
            try:
                self._path, self._why = self._route(seen, points_m), ""
            except NoPathError as error:
                self._path, self._why = NO_POINTS, str(error)
        self._frames += 1
        self._no_path_s = self._no_path_s + step_s * (self._pending is None) if self._why else 0.0
        if self._no_path_s > NO_PATH_S:
            raise TaskError(Status.UNREACHABLE, self._why)
        ahead_m = np.vstack(
            [
                here_m,
                self._path[np.linalg.norm(self._path - here_m, axis=1).argmin() :] if len(self._path) else here_m,
                points_m,
            ]
        )
        return Guidance(self._path, float(arc_lengths(ahead_m)[-1]))

    def _route(self, seen: Observation, points_m: Floats) -> Floats:
        here_m, goal_m, slack_m = seen.pose.xy, points_m[0], PASSING_M / 2 * (len(points_m) > 1)
        if seen.maps and seen.odom_from_map:
            on_map = seen.odom_from_map.to_local([here_m, goal_m])
            if not seen.maps.holds(on_map[1]):
                raise TaskError(Status.BAD_GOAL, f"The goal {np.round(on_map[1], 2).tolist()} is off the map.")
            if seen.maps.holds(on_map[0]):
                across = self._map_route(seen, seen.maps, on_map, slack_m)
                if across is None:
                    return NO_POINTS
                goal_m, slack_m = self._within(seen, seen.odom_from_map.apply(across), goal_m, slack_m)
        return self._router.route(seen.grid, seen.known_map, here_m, goal_m, self._path, slack_m, seen.people)

    def _map_route(self, seen: Observation, maps: MapRouter, on_map: Floats, slack_m: float) -> Floats | None:
        """Return the route across the map from the robot on, or None while it is being found."""
        assert seen.odom_from_map is not None
        if maps is not self._maps:
            self._forget_map_route()
        first, self._maps = self._asked_s == -math.inf, maps
        strayed = self._across is not None and np.linalg.norm(self._across - on_map[0], axis=1).min() > _STRAYED_M
        if (
            not self._pending
            and (first or self._why or strayed)
            and abs(seen.grid.stamp_s - self._asked_s) > _MAP_REPLAN_S
        ):
            grid = replace(seen.grid, origin=seen.odom_from_map.inverse() @ seen.grid.origin)
            self._pending, self._asked_s = (
                maps.request(on_map[0], on_map[1], None if first else grid, slack_m),
                seen.grid.stamp_s,
            )
        if self._pending and self._pending.done():
            pending, self._pending, self._across, self._map_error = self._pending, None, None, ""
            try:
                self._across = pending.result()
            except NoPathError as error:
                self._map_error = str(error)
        if self._map_error:
            raise NoPathError(self._map_error)
        return (
            None if self._across is None else self._across[np.linalg.norm(self._across - on_map[0], axis=1).argmin() :]
        )

    @staticmethod
    def _within(seen: Observation, across_m: Floats, goal_m: Floats, slack_m: float) -> tuple[Floats, float]:
        """Return the goal, or else where the route leaves the robot's own grid, and how far that aim may be moved."""
        corners = seen.grid.extent()
        outside = ((across_m < corners.min(0) + _EDGE_M) | (across_m > corners.max(0) - _EDGE_M)).any(1)
        return (across_m[outside.argmax()], _EDGE_SLACK_M) if outside.any() else (goal_m, slack_m)


class FollowPath:
    """Follows someone else's path, which may cross itself or end where it began."""

    def __init__(self, points_m: Floats, yaw: float | None, tolerance_m: float) -> None:
        require_finite(points_m if yaw is None else np.vstack([points_m, [yaw, 0]]), "path")
        if arc_lengths(points_m)[-1] > MAX_PATH_M:
            raise TaskError(Status.BAD_GOAL, f"The path is longer than the limit of {MAX_PATH_M / 1000:g} km.")
        self._points_m, self._yaw, self._tolerance_m = resample(points_m, PATH_SPACING_M), yaw, tolerance_m
        self._started = self._there = False

    def guide(self, seen: Observation, step_s: float) -> Guidance:
        if seen.odom_from_task is None:
            return Guidance(NO_POINTS, math.inf)
        here_m = seen.odom_from_task.to_local(seen.pose.xy)
        distances_m = np.linalg.norm(
            self._points_m[: round(1.5 / PATH_SPACING_M) if self._started else None] - here_m, axis=1
        )
        nearest = int(distances_m.argmin() if self._started else (distances_m < distances_m.min() + 0.3).argmax())
        self._points_m, self._started = self._points_m[min(nearest, len(self._points_m) - 2) :], True
        remaining_m = (len(self._points_m) - 2) * PATH_SPACING_M
        self._there |= remaining_m < 1 and math.dist(self._points_m[-1], here_m) < self._tolerance_m
        if self._there:
            return Guidance(NO_POINTS, 0.0, True, None if self._yaw is None else seen.odom_from_task.yaw + self._yaw)
        ahead_m = self._points_m[: round(12 / PATH_SPACING_M)]
        # Cut before the path comes back past the robot, or the controller could take that part for the nearest.
        apart_m = np.linalg.norm(ahead_m - here_m, axis=1)
        returns = (apart_m < apart_m[0] + 0.1) & (np.arange(len(ahead_m)) * PATH_SPACING_M > 1.5)
        return Guidance(seen.odom_from_task.apply(ahead_m[: returns.argmax() if returns.any() else None]), remaining_m)
