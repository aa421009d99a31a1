"""Tables that give each place on the ground its pixel. Places look pixels up, so far ground has no holes."""

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.images import Pixels
from weed_perception.mapping.roles import Role

FRAME_ADVICE = (
    "Check its pose in TF or camera.mount, and that images name the optical frame (z forward, x right, y down) "
    "and not the camera's body frame."
)
NO_PIXEL = -1

type PixelTable = NDArray[np.int16]


def pixel_table(lens: Lens, ground_from_camera: Floats, offsets_m: Floats, height_m: float = 0.0) -> PixelTable:
    """Return the pixel of each point of a level plane, given as an offset from below the camera."""
    rotation = ground_from_camera[:3, :3]
    drop_m = ground_from_camera[2, 3] - height_m
    in_camera_m = offsets_m @ rotation[:2] - drop_m * rotation[2]
    return np.rint(lens.project(in_camera_m)).astype(np.int16)


def look_up(roles: Pixels, table: NDArray) -> Pixels:
    return cv2.remap(roles, table, None, cv2.INTER_NEAREST, borderValue=Role.UNSEEN)


class GroundRaster:
    """The cells of a level plane that the camera sees, in the robot's frame, and the pixel of each."""

    def __init__(
        self, lens: Lens, ground_from_camera: Floats, resolution_m: float, range_m: float, height_m: float = 0.0
    ) -> None:
        camera_m = ground_from_camera[:2, 3]
        axis_m = np.arange(-range_m, range_m, resolution_m) + resolution_m / 2
        offsets_m = np.stack(np.meshgrid(axis_m, axis_m), axis=-1)
        ranges_m = np.linalg.norm(offsets_m, axis=-1)
        table = pixel_table(lens, ground_from_camera, offsets_m, height_m)
        visible = (table[..., 0] >= 0) & (ranges_m <= range_m)
        if ground_from_camera[2, 3] <= height_m or not visible.any():
            raise InputError(f"The camera sees no ground within {range_m:g} m. {FRAME_ADVICE}")
        table[~visible] = NO_PIXEL

        left, top, width, height = cv2.boundingRect(visible.view(np.uint8))
        window = np.s_[top : top + height, left : left + width]
        corner_m = camera_m - range_m + np.array([left, top]) * resolution_m
        self.grid = Grid(np.ascontiguousarray(visible[window]).view(np.int8), resolution_m, Pose2(*corner_m))
        self.ranges_m: NDArray[np.float32] = ranges_m[window].astype(np.float32)
        self.range_m = range_m
        self.nearest_m = float(ranges_m[visible].min())
        self.blind_radius_m = float(np.linalg.norm(camera_m + offsets_m[visible], axis=1).min())
        self._table = np.ascontiguousarray(table[window])

    def look_up(self, roles: Pixels) -> Pixels:
        return look_up(roles, self._table)
