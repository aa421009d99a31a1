"""Evidence about the ground, summed over time: the camera's, a range sensor's, and where the crop stands."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2
from weed_core.grid import UNKNOWN, Grid
from weed_core.images import Pixels
from weed_perception.mapping.projection import GroundProjector
from weed_perception.mapping.raster import GroundRaster
from weed_perception.mapping.roles import Role
from weed_perception.mapping.rolling import Rolling, weight
from weed_perception.mapping.uprights import Uprights

# Evidence per frame at close range, where seeing open ground counts -1.
CROP_EVIDENCE = 2.0
FOOT_EVIDENCE = 2.0
HIT_EVIDENCE = 3.0
SPECK_EVIDENCE_PER_S = 4.0  # So a speck or a crop must last about 0.7 s to block ground that was seen open.
LEAST_EVIDENCE = -2.0
MOST_EVIDENCE = 4.0
BLOCKED_ABOVE = 0.7
SEEN_ABOVE = 0.4
CERTAIN_ABOVE = 3.0
HALF_WEIGHT_M = 2.5
# Crops stand up, so from afar they land well behind their true place; small ones also pass for weeds and back.
CROP_HALF_WEIGHT_M = 1.6
LEAST_CROP_RANGE_M = 3.2
LEAST_CROP_DEPTH_M = 2.6  # Of ground in view. A high or level camera must look farther to see enough of the rows.
CROP_MEMORY = 12.0  # Close looks. Standing still must not outweigh all the other angles.
# Odometry drifts, most of all in a turn, so old looks are out of place.
CROP_FADE_M = 2.0
CROP_FADE_RAD = 0.8
Marks = NDArray[np.bool_]


def crop_range_m(nearest_m: float) -> float:
    """Take the distance to the nearest ground that the camera sees."""
    return max(LEAST_CROP_RANGE_M, nearest_m + LEAST_CROP_DEPTH_M)


def _accumulate(plane: NDArray[np.float32], update: NDArray[np.float32]) -> None:
    """In place. OpenCV takes a third of NumPy's time."""
    cv2.add(plane, update, plane)
    cv2.max(plane, LEAST_EVIDENCE, plane)
    cv2.min(plane, MOST_EVIDENCE, plane)


class Layer(Rolling):
    """The first two planes are the evidence that a cell is taken, and that it has been seen open."""

    def assume_free(self, pose: Pose2, radius_m: float) -> None:
        """Count the ground round the robot as seen, until the sensor says otherwise."""
        self.roll_to(pose)
        cv2.circle(self.planes[1], self.window().to_cells(pose.xy).tolist(), round(radius_m / self.resolution_m), 1, -1)

    def assume_lane_free(self, corners_m: Floats) -> None:
        """As `assume_free`, within a polygon."""
        cv2.fillConvexPoly(self.planes[1], self.window().to_cells(corners_m).astype(np.int32), 1)

    def clear_within(self, corners_m: Floats) -> None:
        """Nothing is in the way within this polygon."""
        patch, low = self.patch_round(corners_m)
        inside = np.zeros(self.planes[0][patch].shape, np.uint8)
        cv2.fillPoly(inside, [(self.window().to_cells(corners_m) - low).astype(np.int32)], 1)
        cleared = (inside > 0) & (self.planes[0][patch] > BLOCKED_ABOVE)
        self.planes[0][patch][cleared] = 0
        self.planes[1][patch][cleared] = 1

    def keep_only(self, pose: Pose2, radius_m: float) -> None:
        self.roll_to(pose)
        near = np.zeros_like(self.planes[0])
        cv2.circle(near, self.window().to_cells(pose.xy).tolist(), round(radius_m / self.resolution_m), 1, -1)
        for plane in self.planes:
            plane *= near

    def forget_obstacles(self) -> None:
        """What was blocked becomes unknown, so the robot must see it open before it drives there."""
        blocked = self.blocked()
        for plane in self.planes:
            plane[blocked] = 0

    def blocked(self) -> Marks:
        return self.planes[0] > BLOCKED_ABOVE

    def unseen(self) -> Marks:
        return self.planes[1] < SEEN_ABOVE


class CameraLayer(Layer):
    """Its other planes: that an obstacle stands on a cell, and that something was predicted there beyond the view."""

    def __init__(self, resolution_m: float, size_m: float, predicts: bool) -> None:
        super().__init__(resolution_m, size_m, 3 + predicts)
        self.predicts = predicts
        self._projector: GroundProjector | None = None

    def add(self, roles: Pixels, uprights: Uprights, projector: GroundProjector, pose: Pose2, step_s: float) -> None:
        """Take an image of roles, what stands in it, and the time since the last one."""
        self.roll_to(pose)
        if projector is not self._projector:
            self._projector = projector
            self._open_weight = weight(projector.ground.ranges_m, HALF_WEIGHT_M, 2)
            self._crop_weight = CROP_EVIDENCE * weight(projector.ground.ranges_m, CROP_HALF_WEIGHT_M, 4)
        on_ground = projector.ground.look_up(roles)
        is_open = self._open_weight * (on_ground == Role.GROUND.value)
        taken = self._crop_weight * (on_ground == Role.CROP.value) - is_open
        patch, low, (taken, is_open) = self.sample(projector.ground.grid, pose, taken, is_open)
        upright = -is_open
        speck_evidence = min(SPECK_EVIDENCE_PER_S * step_s, FOOT_EVIDENCE)
        # No crop springs up on open ground, but a weed there may pass for one in a few frames.
        taken[(taken > speck_evidence) & (self.planes[0][patch] < 0)] = speck_evidence

        strengths = np.where(uprights.are_specks, speck_evidence, FOOT_EVIDENCE)
        strengths *= weight(np.linalg.norm(uprights.feet_m - projector.camera_m, axis=1), HALF_WEIGHT_M, 2)
        feet = self.window().to_cells(pose.apply(uprights.feet_m)) - low
        inside = ((feet >= 0) & (feet < taken.shape[::-1])).all(axis=1)
        at = feet[inside, 1], feet[inside, 0]
        taken[at] = strengths[inside]
        upright[at] = strengths[inside]
        is_open[at] = 0
        for plane, update in zip(self.planes, (taken, is_open, upright), strict=False):
            _accumulate(plane[patch], update)

    def predict(self, roles: Pixels, raster: GroundRaster, pose: Pose2) -> None:
        """Take what a model expects beyond the image. It blocks until it is seen, and never makes ground seen."""
        looked_up = raster.look_up(roles)
        expected = (looked_up >= Role.CROP.value).astype(np.float32) - (looked_up == Role.GROUND.value)
        patch, _, (update,) = self.sample(raster.grid, pose, expected)
        _accumulate(self.planes[3][patch], update)

    def blocked(self) -> Marks:
        seen = super().blocked()
        return seen | (self.unseen() & (self.planes[3] > BLOCKED_ABOVE)) if self.predicts else seen

    def obstacle_evidence(self, point_m: Floats, reach_m: float) -> float:
        """Return the most evidence that an obstacle stands near a point."""
        patch, _ = self.patch_round(np.array([point_m - reach_m, point_m + reach_m]))
        return float(self.planes[2][patch].max())


class ScanLayer(Layer):
    def __init__(self, resolution_m: float, size_m: float) -> None:
        super().__init__(resolution_m, size_m, 2)

    def add(self, sensor_m: Floats, ends_m: Floats, hits: Marks, pose: Pose2) -> None:
        """Take a fan of rays in the odometry frame. The ground between them is clear, up to a cell before each end."""
        self.roll_to(pose)
        rays = ends_m - sensor_m
        lengths_m = np.maximum(np.linalg.norm(rays, axis=1), 1e-9)
        # Between a near hit and a far one, only the nearer distance is known to be clear.
        clear_m = np.minimum(lengths_m, np.minimum(np.roll(lengths_m, 1), np.roll(lengths_m, -1))) - self.resolution_m
        fan = np.vstack(
            [sensor_m, sensor_m + rays * (clear_m.clip(0, self.side * self.resolution_m) / lengths_m)[:, None]]
        )
        patch, low = self.patch_round(np.vstack([fan, ends_m[hits]]))
        clear = np.zeros_like(self.planes[0][patch])
        cv2.fillPoly(clear, [(self.window().to_cells(fan) - low).astype(np.int32)], 1.0)
        cells, taken = self.window().to_cells(ends_m[hits]) - low, -clear
        cells = cells[((cells >= 0) & (cells < clear.shape[::-1])).all(1)]
        taken[cells[:, 1], cells[:, 0]] = HIT_EVIDENCE
        _accumulate(self.planes[0][patch], taken)
        _accumulate(self.planes[1][patch], clear)


class CropLayer(Rolling):
    """How often each cell looked like crop, seen at the height of its leaves, and how often it was in view."""

    def __init__(self, resolution_m: float, size_m: float, with_weeds: bool = False) -> None:
        super().__init__(resolution_m, size_m, 2)
        self._least_role = Role.WEED.value if with_weeds else Role.CROP.value
        self._pose: Pose2 | None = None

    def add(self, roles: Pixels, raster: GroundRaster, pose: Pose2) -> None:
        self.roll_to(pose)
        moved, self._pose = (self._pose or pose).inverse() @ pose, pose
        for plane in self.planes:
            plane *= np.float32(math.exp(-math.hypot(moved.x, moved.y) / CROP_FADE_M - abs(moved.yaw) / CROP_FADE_RAD))
        looked_up = raster.look_up(roles)
        seen = weight(raster.ranges_m, raster.range_m / 2, 4) * ((looked_up > 0) & (looked_up <= Role.CROP.value))
        patch, _, updates = self.sample(raster.grid, pose, seen * (looked_up >= self._least_role), seen)
        kept = CROP_MEMORY / np.maximum(self.planes[1][patch] + updates[1], CROP_MEMORY)
        for plane, update in zip(self.planes, updates, strict=True):
            plane[patch] = (plane[patch] + update) * kept

    def has_crop_near(self, point_m: Floats, reach_m: float, least_percent: int) -> bool:
        patch, _ = self.patch_round(np.array([point_m - reach_m, point_m + reach_m]))
        return bool((_percent(*(plane[patch] for plane in self.planes)) >= least_percent).any())

    def grid(self, stamp_s: float) -> Grid:
        """Return that share in per cent."""
        return self.window(_percent(*self.planes), stamp_s)


def _percent(crop: NDArray[np.float32], seen: NDArray[np.float32]) -> NDArray[np.int8]:
    cells: NDArray[np.int8] = cv2.divide(crop, seen + np.float32(1e-6), scale=100, dtype=cv2.CV_8S)
    cells[seen < SEEN_ABOVE / 2] = UNKNOWN
    return cells
