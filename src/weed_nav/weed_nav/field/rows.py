"""Follows the rows of one pass through the crop grid, past gaps and stray plants."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from weed_core.geometry import Floats, Pose2
from weed_core.grid import CROP_FROM_PERCENT, UNKNOWN, Grid

BEHIND_M, AHEAD_M, ASIDE_M = 2.0, 3.6, 2.6
LEAST_RADIUS_M = 8.0
LEAST_AREA_M2 = 0.03
_ON_ROW = 0.3  # Of the spacing.
_PRIORS = 0.002, 0.01, 0.1  # The weight, in m² of crop, of keeping the offset, the heading and a straight line.


@dataclass(frozen=True)
class Crops:
    """Crop cells in the robot's frame, each with the area that it stands for."""

    points_m: Floats
    areas_m2: Floats


def crops_near(grid: Grid, pose: Pose2) -> Crops:
    rows, columns = np.divmod(np.flatnonzero(grid.cells >= CROP_FROM_PERCENT), grid.cells.shape[1])
    points_m = pose.to_local(grid.to_world(np.column_stack([columns, rows])))
    near = (points_m[:, 0] > -BEHIND_M) & (points_m[:, 0] < AHEAD_M) & (np.abs(points_m[:, 1]) < ASIDE_M)
    return Crops(points_m[near], grid.cells[rows, columns][near] / 100 * grid.resolution_m**2)


def straight(start: Pose2) -> Floats:
    return start.apply(np.outer(np.arange(-1.0, 4.0, 0.05), [1, 0]))


class RowTracker:
    """Follows the centre line of one pass, over `rows` rows. With 0, it runs in the lane between two.

    `line` holds that line's points in the odometry frame.
    """

    def __init__(self, spacing_m: float, rows: int, line: Floats) -> None:
        self.spacing_m, self.rows, self.line = spacing_m, rows, line
        self._phase = 0.0 if rows % 2 else 0.5

    def snap(self, pose: Pose2, angle_rad: float, offset_m: float, near_m: Floats) -> None:
        """Lay the line along rows as they are seen from `pose`, through the pass that is nearest to a point."""
        along_rows = pose @ Pose2(yaw=angle_rad)
        centre_m = offset_m + self._phase * self.spacing_m
        passes = round((along_rows.to_local(near_m)[1] - centre_m) / self.spacing_m)
        self.line = straight(along_rows @ Pose2(0, centre_m + passes * self.spacing_m))

    def update(self, crops: Crops, pose: Pose2) -> tuple[Floats, Floats]:
        """Refit the line. Return each crop's distance ahead and its row, counted from the centre, or NaN if on none."""
        own = pose.to_local(self.line)
        own = own[np.abs(own[:, 0]) < AHEAD_M] if (np.abs(own[:, 0]) < AHEAD_M).sum() > 2 else own
        curve, (x, y) = polynomial.polyfit(own[:, 0], own[:, 1], 2), crops.points_m.T
        straddled = max(self.rows, 2) / 2
        for _ in range(3):
            across = (y - polynomial.polyval(x, curve)) / self.spacing_m
            row = np.round(across - self._phase) + self._phase
            error_m = (across - row) * self.spacing_m
            # Far cells and outer rows are seen at a slant, so their leaves lean outwards.
            weights = crops.areas_m2 * np.maximum(1 - ((across - row) / _ON_ROW) ** 2, 0) ** 0.5 / (1 + (x / 2.2) ** 4)
            weights *= np.where(np.abs(row) < straddled, 1.0, 0.3)
            # Each row has its own offset, so that a gap on one side does not pull the line to the other.
            rows, index = np.unique(row, return_inverse=True)
            terms = np.column_stack([x, x * x, index[:, None] == np.arange(len(rows))])
            normal = terms.T @ (terms * weights[:, None]) + np.diag([*_PRIORS[1:], *[_PRIORS[0]] * len(rows)])
            wanted = terms.T @ (weights * error_m)
            wanted[1] -= _PRIORS[2] * curve[2]
            slope, bend, *offsets_m = np.linalg.solve(normal, wanted)
            support = np.minimum(np.bincount(index, weights, len(rows)), LEAST_AREA_M2)
            support *= np.where(np.abs(rows) < straddled, 1.0, 0.05)
            curve += (support @ offsets_m / (support.sum() + _PRIORS[0]), slope, bend)
            curve[2] = np.clip(curve[2], -0.5 / LEAST_RADIUS_M, 0.5 / LEAST_RADIUS_M)
        along = np.arange(-1.0, AHEAD_M + 0.5, 0.05)
        # Beyond the last plant, the line goes straight on.
        last_m = np.minimum(along, max(x[weights > 0].max(initial=0.0), 0.0))
        aside = polynomial.polyval(last_m, curve) + (along - last_m) * polynomial.polyval(
            last_m, polynomial.polyder(curve)
        )
        self.line = pose.apply(np.column_stack([along, aside]))
        return x, np.where(np.abs(across - row) < _ON_ROW * 0.8, row, np.nan)

    def seen_ahead_m(self, grid: Grid, pose: Pose2) -> float:
        """How far along the line the crop grid is known."""
        along_m = pose.to_local(self.line)[:, 0]
        return float(along_m[grid.at(self.line) != UNKNOWN].max(initial=0.0))
