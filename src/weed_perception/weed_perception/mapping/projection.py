"""From a mask to the ground, for one lens and one camera pose."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_core.images import Pixels
from weed_perception.mapping.raster import FRAME_ADVICE, NO_PIXEL, GroundRaster, look_up, pixel_table
from weed_perception.mapping.roles import Role
from weed_perception.mapping.uprights import RayFan

MOST_UPWARD = 0.5  # Of the image's x axis and of the optical axis, as the sine of their elevation.
STEADY_WITHIN = 2e-3  # Metres or radians.
MESH_PX = 16  # Steadying is worked out for points this far apart, and interpolated between them.
FAR_OUTSIDE_PX = 1e4
NOWHERE_PX = -1e6


class GroundProjector:
    """`ground` looks up the cells that the camera sees, and `rays` finds what stands on them."""

    def __init__(
        self, lens: Lens, ground_from_camera: Floats, resolution_m: float, range_m: float, min_height_m: float
    ) -> None:
        if abs(ground_from_camera[2, 0]) > MOST_UPWARD or ground_from_camera[2, 2] > MOST_UPWARD:
            raise InputError(f"The camera seems to be turned by 90°, or to face the sky. {FRAME_ADVICE}")
        self.lens = lens
        self.ground_from_camera = ground_from_camera
        self.range_m = range_m
        self.camera_m = ground_from_camera[:2, 3]
        self.ground = GroundRaster(lens, ground_from_camera, resolution_m, range_m)
        self.rays = RayFan(lens, ground_from_camera, resolution_m, range_m, min_height_m)

        columns, lines = (np.arange(math.ceil(side / MESH_PX) + 2) for side in lens.size)
        mesh_px = (np.stack(np.meshgrid(columns, lines), axis=-1) - 0.5) * MESH_PX - 0.5
        self._mesh_rays = lens.unproject(mesh_px).reshape(len(lines), len(columns), 3)

    def steadied(self, roles: Pixels, ground_from_camera: Floats) -> Pixels:
        """Redraw a mask that was taken from a slightly different pose, so that the ground is where the tables say."""
        if np.abs(ground_from_camera - self.ground_from_camera).max() < STEADY_WITHIN:
            return roles
        rotation = self.ground_from_camera[:3, :3]
        position_m = self.ground_from_camera[:3, 3]
        shift = np.outer(ground_from_camera[:3, 3] - position_m, rotation[2]) / position_m[2]
        homography = ground_from_camera[:3, :3].T @ (rotation + shift)

        mesh_px = self.lens.project(self._mesh_rays @ homography.T, rim_px=FAR_OUTSIDE_PX).astype(np.float32)
        mesh_px[(mesh_px == NO_PIXEL).all(axis=-1)] = NOWHERE_PX
        height, width = roles.shape
        table = cv2.resize(mesh_px, None, fx=MESH_PX, fy=MESH_PX)
        return look_up(roles, table[MESH_PX : MESH_PX + height, MESH_PX : MESH_PX + width])

    def shows_ground(self, roles: Pixels, points_m: Floats) -> NDArray[np.bool_]:
        """Say whether each point of the ground is in range, and in the image with nothing upright before it."""
        offsets_m = points_m - self.camera_m
        (seen,) = look_up(roles, pixel_table(self.lens, self.ground_from_camera, offsets_m)[None])
        in_range = np.linalg.norm(offsets_m, axis=1) < self.rays.reach_m
        shown: NDArray[np.bool_] = in_range & (seen > Role.UNSEEN.value) & (seen < Role.OBSTACLE.value)
        return shown
