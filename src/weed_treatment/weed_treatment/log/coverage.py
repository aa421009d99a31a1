"""Marks the ground that the boom has covered, in steps, and the way that the robot has taken."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
import shapely

from weed_core.geometry import Floats, Pose2
from weed_core.grid import CROP_FROM_PERCENT, Grid
from weed_treatment.log.placing import Placing
from weed_treatment.log.schema import COVERAGE_STEP_M
from weed_treatment.log.store import FieldLog, Mark, mark_corners
from weed_treatment.settings import WeederSettings

REACH_M = 6.0
RESOLUTION_M = 0.1
COVERED = 100
LONGEST_GAP_M = 1.5  # Ground is cropped if crop stands within this distance both before and behind it.
MOST_STEPS_A_FRAME = 4
IDLE_M = 0.05  # A boom that moves less than this while it is off leaves no gap.
TRACK_STEP_M = 0.5


class Coverage:
    def __init__(self, settings: WeederSettings, log: FieldLog, placing: Placing) -> None:
        self._log = log
        self._placing = placing
        self._forward_m = settings.boom.forward_m
        self._width_m = settings.boom.width_m or settings.body.width_m
        self._marked_to_m: Floats | None = None
        self._worked_to_m = np.zeros(2)
        self._tracked_to_m = np.full(2, math.inf)

    def lift(self) -> None:
        """The next mark does not join the last."""
        self._marked_to_m = None

    def idle(self, pose: Pose2) -> None:
        """The boom does no work here."""
        if math.dist(pose.apply([self._forward_m, 0]), self._worked_to_m) > IDLE_M:
            self.lift()

    def work(self, pose: Pose2, crops: Grid | None, stamp_s: float, dry_run: bool) -> Iterator[Mark]:
        """Log and yield the new marks. They are exactly a step apart, so that their areas add up."""
        boom_m = self._worked_to_m = pose.apply([self._forward_m, 0])
        step_m = COVERAGE_STEP_M / self._placing.scale
        if self._marked_to_m is None or math.dist(boom_m, self._marked_to_m) > MOST_STEPS_A_FRAME * step_m:
            self._marked_to_m = boom_m
        while (apart_m := math.dist(boom_m, self._marked_to_m)) >= step_m:
            stride_m = (boom_m - self._marked_to_m) * step_m / apart_m
            mark = self._mark(Pose2.at(self._marked_to_m + stride_m / 2, pose.yaw), crops, stamp_s, dry_run)
            self._log.add_mark(mark)
            self._marked_to_m = self._marked_to_m + stride_m
            yield mark

    def track(self, pose: Pose2, stamp_s: float) -> None:
        if math.dist(pose.xy, self._tracked_to_m) >= TRACK_STEP_M:
            self._tracked_to_m = pose.xy
            self._log.add_track_point(self._placing.pose_in_log(pose), self._placing.error_m, stamp_s)

    def grid(self, pose: Pose2, stamp_s: float, dry_run: bool) -> Grid:
        """Return the ground round the robot that the log says is done."""
        cells = np.zeros((round(2 * REACH_M / RESOLUTION_M),) * 2, np.uint8)
        grid = Grid(cells.view(np.int8), RESOLUTION_M, Pose2.at(pose.xy - REACH_M), stamp_s)
        if self._placing.is_placed:
            x, y, _ = self._placing.pose_in_log(pose)
            corners_m = self._placing.to_odom(mark_corners(self._log.marks_near(x, y, REACH_M, dry_run)).reshape(-1, 2))
            for corners in grid.to_cells(corners_m).astype(np.int32).reshape(-1, 4, 2):
                cv2.fillConvexPoly(cells, corners, COVERED)
        return grid

    def _mark(self, middle: Pose2, crops: Grid | None, stamp_s: float, dry_run: bool) -> Mark:
        x, y, yaw = self._placing.pose_in_log(middle)
        (own,) = shapely.polygons(mark_corners([(x, y, yaw, self._width_m)]))
        near = self._log.marks_near(x, y, self._width_m + COVERAGE_STEP_M, dry_run)
        others = np.atleast_1d(shapely.polygons(mark_corners(near)))
        new_m2 = own.difference(shapely.union_all(others[shapely.intersects(own, others)])).area
        cropped = crops is not None and self._is_cropped(middle, crops)
        return Mark(x, y, yaw, self._width_m, new_m2, cropped, stamp_s, dry_run)

    def _is_cropped(self, middle: Pose2, crops: Grid) -> bool:
        along_m = np.arange(0, LONGEST_GAP_M, crops.resolution_m)
        across_m = np.arange(-self._width_m / 2, self._width_m / 2, crops.resolution_m)
        ahead_m = np.dstack(np.meshgrid(along_m, across_m)).reshape(-1, 2)
        return all((crops.at(middle.apply(side * ahead_m)) >= CROP_FROM_PERCENT).any() for side in (1, -1))
