"""What the robot can be asked to do. Each task gives the navigator a path to follow at every frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.robot import Person, Velocity
from weed_nav.routing.map_route import MapRouter

NO_POINTS = np.empty((0, 2))
MAX_GOAL_M = 1e7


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


def require_finite(points_m: Floats, what: str, yaw: float | None = None) -> None:
    if not len(points_m):
        raise TaskError(Status.BAD_GOAL, f"The {what} has no poses.")
    values = np.vstack([points_m, [yaw or 0.0, 0.0]])
    is_bad = ~(np.abs(values) < MAX_GOAL_M).all(axis=1)
    if is_bad.any():
        raise TaskError(Status.BAD_GOAL, f"The {what} {values[is_bad][0].tolist()} is not a finite position.")


def arrival(odom_from_task: Pose2, yaw: float | None) -> Guidance:
    """End a task, after a turn to a heading in its frame if it has one."""
    return Guidance(NO_POINTS, 0.0, there=True, yaw=None if yaw is None else odom_from_task.yaw + yaw)


WAIT = Guidance(NO_POINTS, float("inf"))
