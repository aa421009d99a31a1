"""Follows the rows of one pass through the crop grid, past gaps and stray plants."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2
from weed_core.grid import CROP_FROM_PERCENT, UNKNOWN, Grid
from weed_nav.field.passes import LINE_M, straight
from weed_nav.routing.route import PATH_SPACING_M

BEHIND_M = 2.0
AHEAD_M = 3.6
ASIDE_M = 2.6
LEAST_RADIUS_M = 8.0
LEAST_AREA_M2 = 0.03
FITTING_ROUNDS = 3
# As shares of the spacing.
PULLS_WITHIN = 0.3
ON_ROW_WITHIN = 0.24
# Far cells and outer rows are seen at a slant, so their leaves lean outwards.
HALF_WEIGHT_M = 2.2
OUTER_ROW_WEIGHT = 0.3
OUTER_ROW_SUPPORT = 0.05
# The weight, in m² of crop, of keeping the line as it is, and of its being straight.
OFFSET_PRIOR = 0.002
SLOPE_PRIOR = 0.01
STRAIGHT_PRIOR = 0.1


@dataclass(frozen=True)
class Crops:
    """Crop cells in the robot's frame, each with the area that it stands for."""

    points_m: Floats
    areas_m2: Floats

    def only(self, wanted: NDArray[np.bool_]) -> "Crops":
        return Crops(self.points_m[wanted], self.areas_m2[wanted])


def crops_near(grid: Grid, pose: Pose2) -> Crops:
    rows, columns = np.divmod(np.flatnonzero(grid.cells >= CROP_FROM_PERCENT), grid.cells.shape[1])
    points_m = pose.to_local(grid.to_world(np.column_stack([columns, rows])))
    ahead_m, left_m = points_m.T
    crops = Crops(points_m, grid.cells[rows, columns] / 100 * grid.resolution_m**2)
    return crops.only((ahead_m > -BEHIND_M) & (ahead_m < AHEAD_M) & (np.abs(left_m) < ASIDE_M))


class RowTracker:
    """Follows the centre line of one pass, over `rows` rows. With 0, it runs in the lane between two.

    `line` holds that line's points in the odometry frame.
    """

    def __init__(self, spacing_m: float, rows: int, line: Floats) -> None:
        self.spacing_m = spacing_m
        self.line = line
        self.rows_a_pass = max(rows, 1)
        self._phase = 0.0 if rows % 2 else 0.5
        self._own_within = max(rows, 2) / 2

    def snap(self, pose: Pose2, angle_rad: float, offset_m: float, near_m: Floats) -> None:
        """Lay the line along rows as they are seen from `pose`, through the pass that is nearest to a point."""
        along_rows = pose @ Pose2(yaw=angle_rad)
        centre_m = offset_m + self._phase * self.spacing_m
        rows_off = round((along_rows.to_local(near_m)[1] - centre_m) / self.spacing_m)
        self.line = straight(along_rows @ Pose2(0, centre_m + rows_off * self.spacing_m))

    def update(self, crops: Crops, pose: Pose2) -> Floats:
        """Refit the line. Return each crop's row, counted from the centre, or NaN if it is on none."""
        own_m = pose.to_local(self.line)
        is_near = np.abs(own_m[:, 0]) < AHEAD_M
        near_m = own_m[is_near] if is_near.sum() > 2 else own_m
        curve = polynomial.polyfit(near_m[:, 0], near_m[:, 1], 2).astype(np.float64)
        ahead_m, left_m = crops.points_m.T
        for _ in range(FITTING_ROUNDS):
            across = (left_m - polynomial.polyval(ahead_m, curve)) / self.spacing_m
            rows = np.round(across - self._phase) + self._phase
            weights = self._weights(crops, rows, across - rows)
            curve = self._refitted(curve, ahead_m, rows, (across - rows) * self.spacing_m, weights)
        self.line = pose.apply(_points_along(curve, ahead_m[weights > 0].max(initial=0.0)))
        return np.where(np.abs(across - rows) < ON_ROW_WITHIN, rows, np.nan)

    def seen_ahead_m(self, grid: Grid, pose: Pose2) -> float:
        """How far along the line the crop grid is known."""
        along_m = pose.to_local(self.line)[:, 0]
        return float(along_m[grid.at(self.line) != UNKNOWN].max(initial=0.0))

    def _weights(self, crops: Crops, rows: Floats, off_row: Floats) -> Floats:
        closeness = np.sqrt(np.maximum(1 - (off_row / PULLS_WITHIN) ** 2, 0))
        nearness = 1 / (1 + (crops.points_m[:, 0] / HALF_WEIGHT_M) ** 4)
        ownness = np.where(np.abs(rows) < self._own_within, 1.0, OUTER_ROW_WEIGHT)
        weights: Floats = crops.areas_m2 * closeness * nearness * ownness
        return weights

    def _refitted(self, curve: Floats, ahead_m: Floats, rows: Floats, errors_m: Floats, weights: Floats) -> Floats:
        """Least squares. Each row has its own offset, so that a gap on one side does not pull the line to the other."""
        numbers, indices = np.unique(rows, return_inverse=True)
        terms = np.column_stack([ahead_m, ahead_m**2, indices[:, None] == np.arange(len(numbers))])
        priors = np.diag([SLOPE_PRIOR, STRAIGHT_PRIOR, *np.full(len(numbers), OFFSET_PRIOR)])
        wanted = terms.T @ (weights * errors_m)
        wanted[1] -= STRAIGHT_PRIOR * curve[2]
        slope, bend, *offsets_m = np.linalg.solve(terms.T @ (terms * weights[:, None]) + priors, wanted)

        support = np.minimum(np.bincount(indices, weights, len(numbers)), LEAST_AREA_M2)
        support *= np.where(np.abs(numbers) < self._own_within, 1.0, OUTER_ROW_SUPPORT)
        offset_m = support @ offsets_m / (support.sum() + OFFSET_PRIOR)
        most_bend = 0.5 / LEAST_RADIUS_M
        return np.array([curve[0] + offset_m, curve[1] + slope, np.clip(curve[2] + bend, -most_bend, most_bend)])


def _points_along(curve: Floats, last_plant_m: float) -> Floats:
    """Beyond the last plant, the line goes straight on."""
    along_m = np.arange(*LINE_M, PATH_SPACING_M)
    curved_m = np.minimum(along_m, last_plant_m)
    slopes = polynomial.polyval(curved_m, polynomial.polyder(curve))
    return np.column_stack([along_m, polynomial.polyval(curved_m, curve) + (along_m - curved_m) * slopes])
