"""Where the odometry frame lies in a job's log."""

from enum import Enum, auto

import numpy as np

from weed_core.boundary import Boundary
from weed_core.earth import Plane
from weed_core.fence import Fence
from weed_core.geometry import Floats, Pose2, heading
from weed_core.gnss import DRIFT_PER_M, SIGMAS_IN_ERROR, Georeference
from weed_treatment.log.store import FieldLog


class Frame(Enum):
    ODOMETRY_FOR_NOW = auto()  # All of the job was logged in today's odometry frame, so a fix can still place it.
    ODOMETRY = auto()
    EARTH = auto()


class Placing:
    """`fence` is round where the spray may land."""

    def __init__(self, log: FieldLog, boundary: Boundary | None) -> None:
        self._log = log
        self.earth = Georeference()
        self.open_job(boundary)

    def open_job(self, boundary: Boundary | None) -> None:
        """Take the log's job from now on."""
        job = self._log.job
        plane = Plane(*job.origin) if job.origin else boundary.plane if boundary else None
        if (plane and plane.origin) != (self.earth.plane and self.earth.plane.origin):
            self.earth.move_to(plane)
        self.fence_in(boundary)
        self.frame = Frame.EARTH if job.origin else Frame.ODOMETRY_FOR_NOW if self._log.is_empty else Frame.ODOMETRY
        self._unplaced_m = 0.0

    def fence_in(self, boundary: Boundary | None) -> None:
        if boundary and self.earth.plane is None:
            self.earth.move_to(boundary.plane)
        self.fence = Fence(boundary, self.earth, for_spray=True) if boundary else None

    @property
    def is_placed(self) -> bool:
        return self.frame is not Frame.EARTH or self.earth.ready

    @property
    def error_m(self) -> float | None:
        return self.earth.error_m if self.frame is Frame.EARTH else None

    @property
    def scale(self) -> float:
        """The length in the log of one of odometry's metres."""
        return self.earth.scale if self.frame is Frame.EARTH else 1.0

    def update(self, driven_m: float) -> bool:
        """Put the job on the earth as soon as that is possible. Say whether that was now."""
        if self.frame is not Frame.ODOMETRY_FOR_NOW:
            return False
        self._unplaced_m += driven_m
        if not (self.earth.ready and self.earth.plane):
            return False
        error_m = self.earth.error_m + SIGMAS_IN_ERROR * DRIFT_PER_M * self._unplaced_m
        self._log.place_on_earth(self.earth.plane.origin, self.earth.to_plane, error_m)
        self.frame = Frame.EARTH
        return True

    def odometry_jumped(self) -> None:
        if self.frame is Frame.ODOMETRY_FOR_NOW and not self._log.is_empty:
            self.frame = Frame.ODOMETRY

    def to_log(self, points_m: Floats) -> Floats:
        return self.earth.to_plane(points_m) if self.frame is Frame.EARTH else np.reshape(points_m, (-1, 2))

    def pose_in_log(self, pose: Pose2) -> Pose2:
        here_m, onward_m = self.to_log(pose.apply([[0, 0], [1, 0]]))
        return Pose2.at(here_m, heading(here_m, onward_m))

    def to_odom(self, points_m: Floats) -> Floats:
        return self.earth.to_odom(points_m) if self.frame is Frame.EARTH else points_m
