"""Evidence about the ground, summed over time in a window that rolls with the robot."""

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2
from weed_core.grid import BLOCKED, UNKNOWN, Grid, risk
from weed_perception.projection import GroundProjector, GroundView
from weed_perception.roles import Role

# Evidence per frame at close range, where seeing open ground counts -1.
CROP_EVIDENCE, FOOT_EVIDENCE = 2.0, 2.0
EVIDENCE_LIMITS = (-2.0, 4.0)
BLOCKED_ABOVE, SEEN_ABOVE, CERTAIN_ABOVE = 0.7, 0.4, 3.0
HALF_WEIGHT_M = 2.5
# Crops stand up, so from afar they land well behind their true place; small ones also pass for weeds and back.
CROP_HALF_WEIGHT_M = 1.6


def _weight(ranges_m: NDArray, half_weight_m: float, power: int) -> NDArray[np.float32]:
    return (1 / (1 + (ranges_m / half_weight_m) ** power)).astype(np.float32)


class FusedGround:
    """Cells are fixed in the odometry frame; the window moves by whole cells, so nothing is ever resampled twice."""

    def __init__(self, resolution_m: float, size_m: float) -> None:
        self.resolution_m, self.side = resolution_m, round(size_m / resolution_m)
        # Evidence that a cell is taken, that it has been seen as open ground, and that an obstacle stands on it.
        self._layers = np.zeros((self.side, self.side, 3), np.float32)
        self._corner = np.zeros(2, np.int64)
        self._projector: GroundProjector | None = None

    def assume_free(self, pose: Pose2, radius_m: float) -> None:
        """Count the ground round the robot as seen, until the camera says otherwise."""
        self._roll_to(pose)
        seen = np.zeros(self._layers.shape[:2], np.uint8)
        cv2.circle(seen, self._window().to_cells(pose.xy).tolist(), round(radius_m / self.resolution_m), 1, -1)
        self._layers[..., 1] += seen

    def add(self, view: GroundView, projector: GroundProjector, pose: Pose2) -> None:
        self._roll_to(pose)
        if projector is not self._projector:
            self._projector = projector
            self._open_weight = _weight(projector.ranges_m, HALF_WEIGHT_M, 2)
            self._crop_weight = CROP_EVIDENCE * _weight(projector.ranges_m, CROP_HALF_WEIGHT_M, 4)
        window, (rows, columns) = self._window(), view.roles.shape
        is_open = self._open_weight * (view.roles == Role.GROUND.value)
        seen = cv2.merge([self._crop_weight * (view.roles == Role.CROP.value) - is_open, is_open, -is_open])
        window_from_view = np.linalg.solve(window.world_from_cell(), pose.affine() @ projector.raster.world_from_cell())
        reach = window_from_view[:2] @ [[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]]
        low, high = (np.clip(bound, 0, self.side).astype(int) for bound in (reach.min(1), reach.max(1) + 1))
        window_from_view[:2, 2] -= low
        update = cv2.warpAffine(seen, window_from_view[:2], (high - low).tolist(), flags=cv2.INTER_LINEAR)

        feet = window.to_cells(pose.apply(view.feet_m)) - low
        weights = _weight(np.linalg.norm(view.feet_m - projector.camera_m, axis=1), HALF_WEIGHT_M, 2)
        inside = ((feet >= 0) & (feet < high - low)).all(1)
        update[feet[inside, 1], feet[inside, 0]] = weights[inside, None] * [FOOT_EVIDENCE, 0, FOOT_EVIDENCE]
        patch = self._layers[low[1] : high[1], low[0] : high[0]]
        np.clip(patch + update, *EVIDENCE_LIMITS, out=patch)

    def obstacle_near(self, point_m: Floats, reach_m: float) -> bool:
        """Say whether an obstacle has been seen there time and again."""
        (left, top), (right, bottom) = self._window().to_cells(np.array([point_m - reach_m, point_m + reach_m])).clip(0)
        return bool((self._layers[top : bottom + 1, left : right + 1, 2] > CERTAIN_ABOVE).any())

    def grid(self, stamp_s: float, risk_zone_m: float) -> Grid:
        evidence, seen, _ = cv2.split(self._layers)
        blocked, origin = evidence > BLOCKED_ABOVE, self._window().origin
        clearance_m = Grid(blocked.view(np.int8) * np.int8(BLOCKED), self.resolution_m, origin).clearance_m()
        cells = risk(clearance_m, risk_zone_m).view(np.int8)
        cells[seen < SEEN_ABOVE] = UNKNOWN
        cells[blocked] = BLOCKED
        return Grid(cells, self.resolution_m, origin, stamp_s)

    def _window(self) -> Grid:
        corner_m = self._corner.astype(float) * self.resolution_m
        return Grid(np.empty((0, 0), np.int8), self.resolution_m, Pose2.at(corner_m))

    def _roll_to(self, pose: Pose2) -> None:
        shift = np.rint(pose.xy / self.resolution_m).astype(np.int64) - self.side // 2 - self._corner
        if np.abs(shift).max() > self.side // 50:
            move = np.array([[1, 0, -shift[0]], [0, 1, -shift[1]]], float).clip(-self.side, self.side)
            self._layers = cv2.warpAffine(self._layers, move, (self.side, self.side), flags=cv2.INTER_NEAREST)
            self._corner += shift
