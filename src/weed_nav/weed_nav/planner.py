"""The planning stage: grids, people and goals in; commands out. The node, replay and the tests all drive this."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from weed_core import decoding
from weed_core.boundary import Boundary, read_boundary
from weed_core.causes import Cause, Reason
from weed_core.errors import InputError
from weed_core.fence import Fence
from weed_core.geometry import Floats, Pose2
from weed_core.gnss import Georeference
from weed_core.grid import Grid
from weed_core.localisation import Localisation
from weed_core.robot import STOP, Person, Velocity
from weed_nav.control.go_through import GoThrough
from weed_nav.control.navigator import Navigator
from weed_nav.control.tasks import Observation, Status, Task, TaskError
from weed_nav.field.coverage import CoverField
from weed_nav.field.view import FieldView
from weed_nav.routing.map_route import MapRouter
from weed_nav.routing.route import with_obstacles_of
from weed_nav.settings import PlannerSettings
from weed_nav.supplies import Supplies

FRAME_WAIT_S = 2.0
MOST_LATE_S = 0.5
# A robot that was moved farther than this in a pause no longer knows its pass.
MOVED_M = 0.3
MOVED_RAD = 0.2
BY_OPERATOR = Reason(Cause.PAUSED, "Paused by the operator.")
CAUSES = {
    Status.UNREACHABLE: Cause.NO_WAY,
    Status.STUCK: Cause.NO_WAY,
    Status.BAD_GOAL: Cause.BAD_GOAL,
    Status.NO_ROWS: Cause.NO_ROWS,
    Status.NO_HEADLAND: Cause.NO_HEADLAND,
    Status.NO_POSITION: Cause.POSITION,
}


@dataclass
class Goal:
    """A task that waits until the frames of its `poses` are known, and who to tell how it goes.

    `make` gets those poses as rows of (x, y, yaw) in one `frame`. One that `travels` keeps its place on the robot.
    """

    poses: Sequence[tuple[str, Pose2]]
    make: Callable[[Floats], Task]
    on_frame: Callable[[], None] = lambda: None
    on_end: Callable[[Status, str], None] = lambda status, detail: None
    travels: bool = False
    frame: str | None = None
    known_s: float = 0.0


class Planner:
    """Set the attributes as inputs arrive, and call `step` with each grid. `on_status` runs when the status changes."""

    def __init__(self, settings: PlannerSettings, where: Localisation, clock: Callable[[], float]) -> None:
        self.settings = settings
        self.where = where
        self.clock = clock
        self.on_status: Callable[[], None] = lambda: None
        self.navigator = Navigator(settings.planning, settings.body)
        self.view = FieldView()
        self.supplies = Supplies(settings.coverage)
        self.people: Sequence[Person] = []
        self.applied = STOP
        self.armed = not settings.coverage.autostart

        self.goal: Goal | None = None
        self.paused: Reason | None = None
        self.grid: Grid | None = None
        self.maps: MapRouter | None = None
        self.map_frame = ""
        self.assumed_map: Pose2 | None = None  # From `initialpose`, for want of a localiser.
        self._map_layers: dict[str, Grid] = {}
        self._wants_cover = settings.coverage.autostart
        self._paused_at: Pose2 | None = None
        self._boundary: Boundary | None = None
        self._earth = Georeference()
        self.set_boundary(None)

    @property
    def problem(self) -> Reason | None:
        """Why the robot stands, or may soon, as far as the planner is the cause."""
        status = self.navigator.status
        if status in CAUSES:
            return Reason(CAUSES[status], f"{status.value}: {self.navigator.detail}")
        if self.goal is None:
            return None
        if self.paused:
            return self.paused
        if self.view.doubt:
            return Reason(Cause.POSITION, self.view.doubt)
        trouble = self._earth.trouble if self._boundary else None
        return self.navigator.waiting or (Reason(Cause.POSITION, trouble) if trouble else None)

    def begin(self, goal: Goal) -> None:
        self.end(Status.CANCELLED, "Another goal took its place.")
        self.goal = goal
        goal.known_s = self.clock()
        self.view.doubt = ""
        self.navigator.finish(Status.DRIVING, "")
        self.on_status()
        self.place_goal()

    def end(self, status: Status, detail: str) -> None:
        if goal := self.goal:
            self.goal = None
            self.paused = None
            self._paused_at = None
            self.navigator.finish(status, detail)
            self.on_status()
            goal.on_end(status, detail)

    def forget_goal(self, detail: str) -> None:
        """End it, and drop the status in which it ended."""
        self.end(Status.CANCELLED, detail)
        self.navigator.finish(Status.IDLE, "")
        self.on_status()

    def goal_at(self, frame: str, point: Pose2, travels: bool = False) -> Goal:
        """Return a goal whose heading does not count."""
        return Goal([(frame, point)], lambda poses: GoThrough(self.navigator.router, poses[:, :2]), travels=travels)

    def cover(self, wanted: bool) -> None:
        """The field mission begins with the first grid after the robot is armed."""
        self._wants_cover = wanted
        if not wanted:
            self.end(Status.CANCELLED, "The cover service stopped it.")

    def pause(self, wanted: bool) -> None:
        if wanted:
            self._wants_cover = False
            self.paused = (self.paused or BY_OPERATOR) if self.goal else None
            return
        moved = (self._paused_at or self.where.pose).inverse() @ self.where.pose
        if isinstance(self.navigator.task, CoverField) and (
            math.hypot(*moved.xy) > MOVED_M or abs(moved.yaw) > MOVED_RAD
        ):
            self.navigator.start(self._cover_task())
        self.paused = None
        self._paused_at = None

    def set_boundary(self, boundary: Boundary | None) -> None:
        """Without one, that of the settings counts. A field mission does not go on into another field."""
        if boundary is None and self.settings.coverage.boundary:
            boundary = read_boundary(Path(self.settings.coverage.boundary))
        if (boundary and boundary.as_text()) == (self._boundary and self._boundary.as_text()):
            return
        if isinstance(self.navigator.task, CoverField):
            self.end(Status.CANCELLED, "The field has changed.")
        self._boundary = boundary
        self._earth.move_to(boundary.plane if boundary else None)
        self.view.fence = Fence(boundary, self._earth) if boundary else None

    def set_map(self, layer: str, grid: Grid, frame: str, waits: bool = False) -> None:
        """`layer` is "map" or "keepout". With `waits`, a step waits for the search across it."""
        self._map_layers[layer] = grid
        self.map_frame = frame
        known = with_obstacles_of(self._map_layers.get("map", grid), self._map_layers.get("keepout"))
        self.maps = MapRouter(self.settings.planning, self.settings.body, known, waits=waits)

    def add_fix(self, message: Any) -> None:
        if self._boundary is None:
            return
        self._earth.add_fix(message)
        if fix := self._earth.newest:
            try:
                self._boundary.require_near(fix.longitude, fix.latitude)
            except InputError as error:
                self.end(Status.BAD_GOAL, str(error))

    def in_odom(self, frame: str) -> Pose2 | None:
        return self.where.in_odom(frame, None) or (self.assumed_map if decoding.frame_name(frame) == "map" else None)

    def place_goal(self) -> Pose2 | None:
        """Start the goal's task once its frames are known. Return where its frame is now."""
        if (goal := self.goal) is None:
            return None
        names = {frame for frame, _ in goal.poses} if goal.frame is None else {goal.frame}
        frames = {name: placed for name in names if (placed := self.in_odom(name))}
        if missing := names - frames.keys():
            if abs(self.clock() - goal.known_s) > FRAME_WAIT_S:
                self.end(Status.BAD_GOAL, f"TF does not join the goal's frame {min(missing)!r} to odometry.")
            return None
        goal.known_s = self.clock()
        if goal.frame is None:
            goal.frame = self._frame_for(goal)
            self._start(goal, frames)
        return self.in_odom(goal.frame) if self.goal else None

    def step(self, grid: Grid, pose: Pose2) -> Velocity:
        """Take a grid, and the robot's pose at its stamp. Return the command that answers it."""
        self.grid = grid
        self._earth.update(self.where)
        if self._wants_cover and self.armed:
            self._wants_cover = False
            self.begin(Goal([], lambda _: self._cover_task()))
        odom_from_task = self.place_goal()
        self._heed_supplies()
        if self.paused and self._paused_at is None and self.applied == STOP:
            self._paused_at = pose

        travels = self.goal is not None and self.goal.travels
        late_s = self.clock() - grid.stamp_s - self.settings.body.command_delay_s
        seen = Observation(
            grid,
            self.people,
            pose,
            self.where.velocity,
            self.applied,
            odom_from_task=pose if travels else odom_from_task,
            maps=self.maps,
            odom_from_map=self.in_odom(self.map_frame) if self.maps and not travels else None,
            armed=self.armed,
            late_s=float(np.clip(late_s, 0, MOST_LATE_S)),
        )
        command = self.navigator.rest(seen) if self.paused else self.navigator.step(seen)
        if self.navigator.status is not Status.DRIVING:
            self.end(self.navigator.status, self.navigator.detail)
        elif self.goal:
            self.goal.on_frame()
        return command

    def _frame_for(self, goal: Goal) -> str:
        """That of its first pose, unless that frame would move with the robot."""
        first = goal.poses[0][0] if goal.poses else self.where.odom_frame
        is_on_robot = self.where.poses.is_attached(first, self.where.base_frame)
        return self.where.odom_frame if is_on_robot and not goal.travels else first

    def _start(self, goal: Goal, frames: dict[str, Pose2]) -> None:
        task_from_odom = frames.get(goal.frame or "", Pose2()).inverse()
        poses = np.reshape([task_from_odom @ frames[frame] @ pose for frame, pose in goal.poses], (-1, 3))
        try:
            self.navigator.start(goal.make(poses))
        except TaskError as error:
            self.end(error.status, str(error))

    def _cover_task(self) -> CoverField:
        return CoverField(self.settings.coverage, self.settings.body, self.view)

    def _heed_supplies(self) -> None:
        task = self.navigator.task
        if isinstance(task, CoverField) and not self.paused:
            self.paused = self.supplies.need(task.take_pass_change())
