"""Drives to a goal: replans, follows, and knows when to give up."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.robot import STOP, Body, Person, Velocity
from weed_nav.astar import NoPathError
from weed_nav.controller import Controller
from weed_nav.rollout import STEP_S
from weed_nav.route import Router, window, with_map
from weed_nav.settings import Planning

NO_PATH_S = 2.0  # A way that stays shut this long is not a flicker in the mask.
PROGRESS_M = 0.3
PERSON_NEAR_M = 3.0
MAX_ESCAPES = 3
# A robot that keeps moving but gets no nearer for this far is going round in circles.
MAX_DETOUR_M = 100.0
_NO_POINTS = np.empty((0, 2))


class Status(Enum):
    IDLE = "idle"
    DRIVING = "driving"
    ARRIVED = "arrived"
    UNREACHABLE = "unreachable"
    STUCK = "stuck"
    BAD_GOAL = "bad_goal"


@dataclass(frozen=True)
class Observation:
    """One frame's knowledge, all in the odometry frame. `applied` is the last command that safety let through."""

    grid: Grid
    people: Sequence[Person]
    pose: Pose2
    measured: Velocity
    applied: Velocity
    known_map: Grid | None = None
    armed: bool = True


class Navigator:
    """After `step`, `path` is the route and `track` is the controller's next three seconds."""

    def __init__(self, settings: Planning, body: Body) -> None:
        self.settings, self.body = settings, body
        self._router, self._controller = Router(settings, body), Controller(settings, body)
        self._stamp_s = -math.inf
        # Numba compiles or loads on first use, which must not happen while the robot moves.
        open_ground = Grid(np.zeros((40, 40), np.int8), 0.05, Pose2(-1, -1))
        for goal_m in ([0.8, 0.0], [-0.8, 0.0]):
            self.start()
            self.step(Observation(open_ground, [], Pose2(), STOP, STOP), np.array(goal_m))
        self.finish(Status.IDLE, "")

    def start(self) -> None:
        """Begin a new goal."""
        self.finish(Status.DRIVING, "")
        self._controller.reset()
        self._frames = self._escapes = 0
        self._no_path_s = self._standing_s = self._detour_m = 0.0
        self._anchor_m, self._nearest_m = np.full(2, math.nan), math.inf

    def finish(self, status: Status, detail: str) -> None:
        self.status, self.detail = status, detail
        self.path = self.track = _NO_POINTS

    def step(self, seen: Observation, goal_m: Floats | None) -> Velocity:
        """Return the command for one frame. Without a goal, as while its frame is unknown, the robot stops."""
        elapsed_s, self._stamp_s = round(seen.grid.stamp_s - self._stamp_s, 3), seen.grid.stamp_s
        step_s = min(elapsed_s, STEP_S) if elapsed_s > 0 else STEP_S
        if self.status is Status.DRIVING and goal_m is not None:
            self._replan(seen, goal_m, step_s)
            self._judge(seen, goal_m, step_s * seen.armed)  # Waiting to be armed is not being stuck.
        if goal_m is None or not len(self.path) or math.dist(seen.pose.xy, goal_m) < self.settings.goal_tolerance_m:
            self.track = _NO_POINTS
            return self._controller.brake(seen.applied, step_s, hard=True)
        # The command in flight acts before this one does.
        expected = Velocity(*np.mean([seen.measured, seen.applied], 0))
        pose, reach_m = seen.pose.driven(*expected, self.body.command_delay_s), self._controller.reach_m
        local = with_map(window(seen.grid, pose.xy - reach_m, pose.xy + reach_m), seen.known_map)
        command, self.track = self._controller.command(local, seen.people, self.path, pose, seen.applied, step_s)
        return command

    def _replan(self, seen: Observation, goal_m: Floats, step_s: float) -> None:
        if self._frames % self.settings.replan_frames == 0:
            try:
                self.path = self._router.route(seen.grid, seen.known_map, seen.pose.xy, goal_m, self.path)
                self._no_path_s, self.detail = 0.0, ""
            except NoPathError as error:
                self.path, self.detail = _NO_POINTS, str(error)
        self._frames += 1
        self._no_path_s += step_s * (not len(self.path))

    def _judge(self, seen: Observation, goal_m: Floats, step_s: float) -> None:
        here_m, settings = seen.pose.xy, self.settings
        distance_m = math.dist(here_m, goal_m)
        person_near = any(math.dist(person.position_m, here_m) < PERSON_NEAR_M for person in seen.people)
        turning = seen.applied.speed_mps == 0 and seen.applied.turn_radps != 0
        self._standing_s += step_s * (settings.patience_s / settings.person_patience_s if person_near or turning else 1)
        if not math.dist(here_m, self._anchor_m) < PROGRESS_M:
            self._anchor_m, self._standing_s = here_m, 0.0
            self._detour_m = 0.0 if distance_m < self._nearest_m else self._detour_m + PROGRESS_M
            self._escapes *= distance_m > self._nearest_m - PROGRESS_M / 2
            self._nearest_m = min(self._nearest_m, distance_m)
        if distance_m < settings.goal_tolerance_m:
            if seen.applied == STOP:
                self.finish(Status.ARRIVED, "")
        elif self._no_path_s > NO_PATH_S:
            self.finish(Status.UNREACHABLE, self.detail)
        elif self._detour_m > MAX_DETOUR_M:
            self.finish(Status.UNREACHABLE, f"The robot drove {MAX_DETOUR_M:g} m and came no nearer to the goal.")
        elif self._standing_s > settings.patience_s / 2 and self._escapes < MAX_ESCAPES and not person_near:
            self._controller.escape()
            self._escapes, self._standing_s = self._escapes + 1, 0.0
        elif self._standing_s > settings.patience_s:
            cause = "A person stays in the way." if person_near else "No safe move follows the route."
            self.finish(Status.STUCK, f"The robot makes no progress. {cause}")
