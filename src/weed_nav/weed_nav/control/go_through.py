"""The task of driving through some points."""

import math
from concurrent.futures import Future
from dataclasses import replace

import numpy as np

from weed_core.geometry import Floats, Pose2, arc_lengths, nearest_index
from weed_nav.control.tasks import NO_POINTS, WAIT, Guidance, Observation, Status, TaskError, arrival, require_finite
from weed_nav.routing.astar import NoPathError
from weed_nav.routing.map_route import MapRouter
from weed_nav.routing.route import Router

NO_PATH_S = 2.0  # A way that stays shut this long is not a flicker in the mask.
PASSING_M = 0.5
EDGE_M = 1.5  # The robot aims for where the route across the map comes this near to its own grid's edge.
EDGE_SLACK_M = 1.0
STRAYED_M = 3.0
MAP_REPLAN_S = 1.0


class _MapRoute:
    """The route to one point across one map. It is searched for in another thread."""

    def __init__(self, maps: MapRouter) -> None:
        self.maps = maps
        self.pending: Future[Floats] | None = None
        self._route_m: Floats | None = None
        self._error = ""
        self._asked_s = -math.inf

    def ahead(
        self, seen: Observation, odom_from_map: Pose2, goal_m: Floats, slack_m: float, is_blocked: bool
    ) -> Floats | None:
        """Return it from the robot on, or None while it is being found. Both it and the goal are on the map."""
        here_m = odom_from_map.to_local(seen.pose.xy)
        is_first = self._asked_s == -math.inf
        has_strayed = self._route_m is not None and np.linalg.norm(self._route_m - here_m, axis=1).min() > STRAYED_M
        is_due = not self.pending and abs(seen.grid.stamp_s - self._asked_s) > MAP_REPLAN_S
        if is_due and (is_first or is_blocked or has_strayed):
            grid = None if is_first else replace(seen.grid, origin=odom_from_map.inverse() @ seen.grid.origin)
            self.pending = self.maps.request(here_m, goal_m, grid, slack_m)
            self._asked_s = seen.grid.stamp_s
        if self.pending and self.pending.done():
            self._take(self.pending)
        if self._error:
            raise NoPathError(self._error)
        return None if self._route_m is None else self._route_m[nearest_index(self._route_m, here_m) :]

    def _take(self, search: Future[Floats]) -> None:
        self.pending = None
        try:
            self._route_m = search.result()
            self._error = ""
        except NoPathError as error:
            self._route_m = None
            self._error = str(error)


class GoThrough:
    """Passes each of `points_m`, and stops at the last. Those that it has passed are taken out."""

    def __init__(self, router: Router, points_m: Floats, yaw: float | None = None) -> None:
        require_finite(points_m, "goal", yaw)
        self.points_m = points_m
        self._yaw = yaw
        self._router = router
        self._settings = router.settings
        self._path = NO_POINTS
        self._across: _MapRoute | None = None
        self._frames = 0
        self._why_no_path = ""
        self._no_path_s = 0.0
        self._is_there = False

    def guide(self, seen: Observation, step_s: float) -> Guidance:
        if seen.odom_from_task is None:
            return WAIT
        here_m = seen.pose.xy
        points_m = self._points_left(seen.odom_from_task, here_m)
        # Once there, a wandering fix or the stopping distance must not start the robot off again.
        near_m = self._settings.goal_tolerance_m * (2 if self._is_there else 1)
        self._is_there = len(points_m) == 1 and math.dist(points_m[0], here_m) < near_m
        if self._is_there:
            return arrival(seen.odom_from_task, self._yaw)

        if self._frames % self._settings.replan_frames == 0:
            self._replan(seen, points_m)
        self._frames += 1
        self._lose_patience(step_s)
        ahead_m = self._path[nearest_index(self._path, here_m) :] if len(self._path) else NO_POINTS
        return Guidance(self._path, float(arc_lengths(np.vstack([here_m, ahead_m, points_m]))[-1]))

    def _points_left(self, odom_from_task: Pose2, here_m: Floats) -> Floats:
        passing_m = max(PASSING_M, self._settings.goal_tolerance_m)
        while len(self.points_m) > 1 and math.dist(odom_from_task.apply(self.points_m[0]), here_m) < passing_m:
            self.points_m = self.points_m[1:]
            self._frames = 0
            self._across = None
        return odom_from_task.apply(self.points_m)

    def _replan(self, seen: Observation, points_m: Floats) -> None:
        try:
            self._path = self._route(seen, points_m[0], PASSING_M / 2 if len(points_m) > 1 else 0.0)
            self._why_no_path = ""
        except NoPathError as error:
            self._path = NO_POINTS
            self._why_no_path = str(error)

    def _lose_patience(self, step_s: float) -> None:
        if not self._why_no_path:
            self._no_path_s = 0.0
        elif not (self._across and self._across.pending):
            self._no_path_s += step_s
        if self._no_path_s > NO_PATH_S:
            raise TaskError(Status.UNREACHABLE, self._why_no_path)

    def _route(self, seen: Observation, goal_m: Floats, slack_m: float) -> Floats:
        maps = seen.maps
        if maps and (odom_from_map := seen.odom_from_map):
            here_on_map, goal_on_map = odom_from_map.to_local([seen.pose.xy, goal_m])
            if not maps.holds(goal_on_map):
                raise TaskError(Status.BAD_GOAL, f"The goal {np.round(goal_on_map, 2).tolist()} is off the map.")
            if maps.holds(here_on_map):
                if self._across is None or self._across.maps is not maps:
                    self._across = _MapRoute(maps)
                across_m = self._across.ahead(seen, odom_from_map, goal_on_map, slack_m, bool(self._why_no_path))
                if across_m is None:
                    return NO_POINTS
                if (exit_m := _exit_from_grid(seen, odom_from_map.apply(across_m))) is not None:
                    goal_m = exit_m
                    slack_m = EDGE_SLACK_M
        return self._router.route(seen.grid, seen.known_map, seen.pose.xy, goal_m, self._path, slack_m, seen.people)


def _exit_from_grid(seen: Observation, route_m: Floats) -> Floats | None:
    corners_m = seen.grid.extent()
    is_outside = ((route_m < corners_m.min(axis=0) + EDGE_M) | (route_m > corners_m.max(axis=0) - EDGE_M)).any(axis=1)
    return route_m[is_outside.argmax()] if is_outside.any() else None
