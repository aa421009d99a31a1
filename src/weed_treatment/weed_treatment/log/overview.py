"""A job at a glance, kept up as it goes: a small map of all of it, and its totals."""

import cv2
import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid, JobCell
from weed_treatment.log.store import FieldLog, Mark, Weed
from weed_treatment.targets import SPARED, WETTED, State

SIDE_CELLS = 256
FINEST_M = 0.1
_DONE = (*WETTED, State.DRY_RUN)


class Overview:
    """`grid` is in the log's frame. Its cells double whenever the job outgrows it."""

    def __init__(self, log: FieldLog, dry_run: bool) -> None:
        """A dry run's work does not count for a real one."""
        self.dry_run = dry_run
        self.grid: Grid | None = None
        self.covered_m2 = 0.0
        self.weeds_treated = 0
        for mark in log.marks():
            self.add_mark(mark)
        for weed in log.weeds():
            self.add_weed(weed)

    def add_mark(self, mark: Mark) -> None:
        if mark.dry_run and not self.dry_run:
            return
        self.covered_m2 += mark.new_m2
        corners_m = mark.corners_m()
        grid = self._holding(corners_m)
        corners = grid.to_cells(corners_m).astype(np.int32)
        left, top, width, height = cv2.boundingRect(corners)
        patch = grid.cells[top : top + height, left : left + width]
        painted = cv2.fillConvexPoly(np.zeros(patch.shape, np.uint8), corners - [left, top], JobCell.COVERED)
        np.maximum(patch, painted.view(np.int8), out=patch)

    def add_weed(self, weed: Weed) -> None:
        if weed.state not in (*_DONE, *SPARED):
            return
        is_done = weed.state in (_DONE if self.dry_run else WETTED)
        self.weeds_treated += is_done
        point_m = np.array([weed.x, weed.y])
        grid = self._holding(point_m[None])
        column, row = grid.to_cells(point_m)
        grid.cells[row, column] = JobCell.TREATED if is_done else JobCell.UNTREATED

    def _holding(self, points_m: Floats) -> Grid:
        if self.grid is None:
            corner = Pose2.at(points_m[0] - SIDE_CELLS * FINEST_M / 2)
            self.grid = Grid(np.zeros((SIDE_CELLS, SIDE_CELLS), np.int8), FINEST_M, corner)
        while ((cells := self.grid.to_cells(points_m)) < 0).any() or (cells >= SIDE_CELLS).any():
            self.grid = _doubled(self.grid, backwards=(cells < 0).any(axis=0))
        return self.grid


def _doubled(grid: Grid, backwards: np.ndarray) -> Grid:
    """`backwards` says, for x and y, whether the new room lies before the old."""
    half = SIDE_CELLS // 2
    left, top = backwards * half
    cells = np.zeros_like(grid.cells)
    cells[top : top + half, left : left + half] = grid.cells.reshape(half, 2, half, 2).max(axis=(1, 3))
    return Grid(cells, 2 * grid.resolution_m, Pose2.at(grid.origin.xy - backwards * SIDE_CELLS * grid.resolution_m))
