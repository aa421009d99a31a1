"""Carries out a task: follows its path, recovers when stuck, and knows when to give up."""

import math

import numpy as np

from weed_core.causes import Cause, Reason
from weed_core.geometry import Pose2
from weed_core.grid import Grid
from weed_core.robot import STOP, Body, Velocity
from weed_nav.control.controller import Controller
from weed_nav.control.go_through import GoThrough
from weed_nav.control.manoeuvres import braked
from weed_nav.control.patience import Patience
from weed_nav.control.rollout import STEP_S
from weed_nav.control.tasks import NO_POINTS, Guidance, Observation, Status, Task, TaskError
from weed_nav.routing.route import Router, window, with_obstacles_of
from weed_nav.settings import Planning

PERSON_NEAR_M = 2.0
WAITING_FROM_S = 0.5
LONGEST_FRAME_S = 0.2  # A longer gap between frames is a stall, in which the robot has not steered.
RIM_M = 0.6  # The controller sees this much more than the robot could touch.
FOR_PERSON = Reason(Cause.PERSON, "Waiting for a person.")
FOR_WAY = Reason(Cause.NO_WAY, "Waiting: no safe move follows the route.")


class Navigator:
    """After `step`, `path` is the route, `track` the controller's next three seconds, and `waiting` why it stands."""

    def __init__(self, settings: Planning, body: Body) -> None:
        self.settings = settings
        self.body = body
        self.router = Router(settings, body)
        self._controller = Controller(settings, body)
        self._stamp_s = -math.inf
        self._warm_up()

    def start(self, task: Task) -> None:
        self.finish(Status.DRIVING, "")
        self.task: Task | None = task
        self.recoveries = 0
        self._patience = Patience(self.settings)
        self._stopped_s = 0.0
        self._controller.reset()

    def finish(self, status: Status, detail: str) -> None:
        self.status = status
        self.detail = detail
        self.task = None
        self.waiting: Reason | None = None
        self.remaining_m = 0.0
        self.path = NO_POINTS
        self.track = NO_POINTS

    def step(self, seen: Observation) -> Velocity:
        """Return the command for one frame."""
        step_s = self._tick(seen)
        command = None
        if self.task:
            waited_s = step_s if seen.armed else 0.0  # Waiting to be armed is not being stuck.
            try:
                guidance = self.task.guide(seen, waited_s)
                self.path = guidance.path
                self.remaining_m = guidance.remaining_m
                self._watch_progress(seen, guidance, waited_s)
                command = self._follow(seen, guidance, step_s)
            except TaskError as error:
                self.finish(error.status, str(error))
        return command or braked(self.body, seen.applied, step_s, hard=True)

    def rest(self, seen: Observation) -> Velocity:
        """In place of `step`: come to a stop, and leave the task as it is."""
        return braked(self.body, seen.applied, self._tick(seen))

    def _warm_up(self) -> None:
        """Numba compiles or loads on first use, which must not happen while the robot moves."""
        open_ground = Grid(np.zeros((40, 40), np.int8), 0.05, Pose2(-1, -1))
        for goal_m in ([0.8, 0.0], [-0.8, 0.0]):
            self.start(GoThrough(self.router, np.array([goal_m])))
            self.step(Observation(open_ground, [], Pose2(), STOP, STOP))
        self.finish(Status.IDLE, "")

    def _tick(self, seen: Observation) -> float:
        """Return the time since the last frame."""
        elapsed_s = round(seen.grid.stamp_s - self._stamp_s, 3)
        self._stamp_s = seen.grid.stamp_s
        self.track = NO_POINTS
        return min(elapsed_s, LONGEST_FRAME_S) if elapsed_s > 0 else STEP_S

    def _watch_progress(self, seen: Observation, guidance: Guidance, step_s: float) -> None:
        here_m = seen.pose.xy
        is_person_near = self._controller.is_giving_way or any(
            math.dist(person.position_m, here_m) < PERSON_NEAR_M for person in seen.people
        )
        is_turning = seen.applied.speed_mps == 0 and seen.applied.turn_radps != 0
        is_halted = seen.applied == STOP
        has_excuse = is_person_near or is_turning or self._controller.manoeuvres.is_recovering or not len(guidance.path)
        self._patience.wait(here_m, guidance, step_s, has_excuse)
        if self._patience.wants_recovery(guidance, step_s, is_halted, is_person_near):
            self.recoveries += 1
            self._controller.manoeuvres.recover(looks=self._patience.tries % 2 == 1)

        self._stopped_s = self._stopped_s + step_s if is_halted else 0.0
        self.waiting = None
        if self._stopped_s > WAITING_FROM_S and len(guidance.path):
            self.waiting = FOR_PERSON if is_person_near else FOR_WAY

    def _follow(self, seen: Observation, guidance: Guidance, step_s: float) -> Velocity | None:
        # The command in flight acts before this one does.
        expected = Velocity(*np.mean([seen.measured, seen.applied], axis=0))
        pose = seen.pose.driven(*expected, self.body.command_delay_s + seen.late_s)
        command = None
        if len(guidance.path):
            command, self.track = self._controller.command(
                self._near(seen, guidance, pose), seen.people, guidance, pose, seen.applied, step_s
            )
        elif guidance.there:
            if guidance.yaw is not None:
                local = self._near(seen, guidance, pose)
                command = self._controller.face(local, seen.people, guidance.yaw, pose, seen.applied, step_s)
            if command is None and seen.applied == STOP:
                self.finish(Status.ARRIVED, "")
        return command

    def _near(self, seen: Observation, guidance: Guidance, pose: Pose2) -> Grid:
        """Return the part of the grid that the controller needs, with the map's obstacles."""
        ahead_m = guidance.path[np.linalg.norm(guidance.path - pose.xy, axis=1) < self._controller.reach_m]
        spanned_m = np.vstack([pose.xy, pose.apply([1.0, 0]), ahead_m])
        rim_m = self.body.reach_m + self.settings.max_swerve_m + 2 * self.body.min_turn_radius_m + RIM_M
        return with_obstacles_of(window(seen.grid, spanned_m, rim_m), seen.known_map)
