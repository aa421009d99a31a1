"""Finds weeds in the near part of a mask, and places them on the ground."""

import math

import cv2
import numpy as np

from weed_core.camera import Lens
from weed_core.geometry import Floats, Pose2
from weed_core.images import Pixels
from weed_core.robot import Plant
from weed_perception.mapping.raster import GroundRaster
from weed_perception.mapping.roles import Role

RESOLUTION_M, RANGE_M = 0.005, 1.3
RANGE_A_HEIGHT = 1.625  # Farther off, the ground is seen at too flat an angle.
LEAST_DEPTH_M = 0.8
WEED_HEIGHT_M, LOW_LEAF_HEIGHT_M = 0.018, 0.04
LEAST_AREA_M2 = 1e-4
CROP_REACH_M = 0.1
PATCH_RADIUS_M, PATCH_CELL_M = 0.12, 0.15
_JOIN = np.ones((3, 3), np.uint8)  # Blades of one tuft are often apart in the mask.


class PlantFinder:
    """`view_m` is the outline of the ground that it searches, in the robot's frame."""

    def __init__(self, lens: Lens, ground_from_camera: Floats, nearest_m: float) -> None:
        range_m = max(RANGE_M, RANGE_A_HEIGHT * ground_from_camera[2, 3], nearest_m + LEAST_DEPTH_M)
        self._weeds = GroundRaster(lens, ground_from_camera, RESOLUTION_M, range_m, WEED_HEIGHT_M)
        self._crops = GroundRaster(
            lens, ground_from_camera, 2 * RESOLUTION_M, range_m + CROP_REACH_M, LOW_LEAF_HEIGHT_M
        )
        hull = cv2.approxPolyDP(cv2.convexHull(cv2.findNonZero(self._weeds.grid.cells.view(np.uint8))), 4, True)
        self.view_m = self._weeds.grid.to_world(hull.reshape(-1, 2))

    def find(self, roles: Pixels, pose: Pose2) -> list[Plant]:
        """A weed that the view's edge cuts is left out. A wide patch, such as a tile, is split into fixed squares."""
        looked_up, grid = self._weeds.look_up(roles), self._weeds.grid
        is_weed = (looked_up == Role.WEED.value).view(np.uint8)
        count, blobs, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(is_weed, _JOIN), ltype=cv2.CV_16U)
        is_crop = (self._crops.look_up(roles) == Role.CROP.value).view(np.uint8)
        crop_m = self._crops.grid.to_world(np.argwhere(is_crop - cv2.erode(is_crop, None))[:, ::-1])
        found = []
        for index in range(1, count):
            left, top, width, height = boxes[index, :4]
            box = np.s_[top : top + height, left : left + width]
            own = blobs[box] == index
            points_m = grid.to_world(np.argwhere(own & (is_weed[box] > 0))[:, ::-1] + [left, top])
            if len(points_m) * RESOLUTION_M**2 < LEAST_AREA_M2:
                continue
            centre_m, radius_m = cv2.minEnclosingCircle(points_m.astype(np.float32))
            at_edge = min(left, top) == 0 or left + width == blobs.shape[1] or top + height == len(blobs)
            if radius_m > PATCH_RADIUS_M:
                found += [(pose.to_local(at), PATCH_CELL_M / math.sqrt(2)) for at in _squares(pose.apply(points_m))]
            elif not at_edge and looked_up[box][own].all():
                found.append((np.array(centre_m), radius_m + RESOLUTION_M / 2))
        return [
            Plant(pose.apply(at), radius_m, pose.apply(crop_m[np.abs(crop_m - at).max(1) < radius_m + CROP_REACH_M]))
            for at, radius_m in found
        ]


def _squares(points_m: Floats) -> Floats:
    """Return the centres of the lattice squares that the points cover by a third or more."""
    cells = np.floor(points_m / PATCH_CELL_M)
    squares, counts = np.unique(cells[:, 0] + 1j * cells[:, 1], return_counts=True)
    kept = squares[counts * RESOLUTION_M**2 >= PATCH_CELL_M**2 / 3]
    return (np.column_stack([kept.real, kept.imag]) + 0.5) * PATCH_CELL_M
