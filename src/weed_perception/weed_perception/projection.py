"""From a mask to the ground. Each cell looks up its pixel, so far ground has no holes."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.images import Pixels
from weed_perception.roles import Role

RAY_STEP_M = 0.02
PERSON_SPAN_M = 0.45  # Half the width within which person pixels are taken as one person.
PERSON_DEPTH_M = 0.13  # From the nearest toe to the middle of the body.
_VOTE_SAMPLES = 25


@dataclass(frozen=True)
class GroundView:
    """What one frame says about the ground, in the robot's frame."""

    roles: Pixels
    feet_m: Floats
    people_m: Floats


class GroundProjector:
    """Holds the look-up tables for one lens and camera pose: a raster of cells, and rays out from below the camera."""

    def __init__(
        self, lens: Lens, ground_from_camera: Floats, resolution_m: float, range_m: float, min_height_m: float
    ) -> None:
        self.lens, self.ground_from_camera = lens, ground_from_camera
        self.camera_m = ground_from_camera[:2, 3]
        axis = np.arange(-range_m, range_m, resolution_m) + resolution_m / 2
        offsets = np.stack(np.meshgrid(axis, axis), -1)
        ranges_m = np.linalg.norm(offsets, axis=-1)
        table = self._pixels(offsets)
        visible = (table[..., 0] >= 0) & (ranges_m <= range_m)
        if ground_from_camera[2, 3] <= 0 or not visible.any():
            raise InputError(
                f"The camera sees no ground within {range_m:g} m. Check its pose in TF, and that images name the "
                "optical frame (z forward, x right, y down) and not the camera's body frame."
            )
        table[~visible] = -1
        left, top, width, height = cv2.boundingRect(visible.view(np.uint8))
        window = np.s_[top : top + height, left : left + width]
        corner = self.camera_m - range_m + np.array([left, top]) * resolution_m
        self.raster = Grid(visible[window].view(np.int8), resolution_m, Pose2(*corner))
        self.ranges_m: NDArray[np.float32] = ranges_m[window].astype(np.float32)
        self.blind_radius_m = float(np.linalg.norm(self.camera_m + offsets[visible], axis=1).min())
        self._cell_table = np.ascontiguousarray(table[window])

        facing = math.atan2(*ground_from_camera[1::-1, 2])
        bearings = facing + np.arange(-math.pi, math.pi, min(0.006, resolution_m / range_m))
        directions = np.column_stack([np.cos(bearings), np.sin(bearings)])
        self._ray_ranges_m = np.arange(RAY_STEP_M, range_m, RAY_STEP_M)
        table = self._pixels(directions[:, None] * self._ray_ranges_m[:, None])
        used = (table[..., 0] >= 0).any(1)
        self._ray_table, self._bearings, self._directions = table[used], bearings[used], directions[used]
        # A thing of the least height hides this many samples behind its foot.
        camera_height_m, samples = ground_from_camera[2, 3], np.arange(len(self._ray_ranges_m))
        hidden = np.ceil((samples + 1) * min_height_m / max(camera_height_m - min_height_m, 1e-3))
        self._hidden_until = np.minimum(samples + hidden, samples[-1]).astype(int)

    def project(self, roles: Pixels) -> GroundView:
        """Look up an image of roles. A homography holds only on the ground, so an upright thing counts at its foot."""
        rays = _look_up(roles, self._ray_table)
        # Specks and marks on the ground hide nothing, so open ground shows right behind them.
        behind = rays[:, self._hidden_until]
        upright = (rays >= Role.OBSTACLE.value) & (behind != Role.GROUND.value)
        first = upright.argmax(1)
        hit = upright[np.arange(len(rays)), first]
        ranges_m = np.where(hit, self._ray_ranges_m[first], np.inf)
        # The pixels above a foot vote on what it belongs to: shoes alone are easy to get wrong.
        above = np.take_along_axis(rays, np.minimum(first[:, None] + np.arange(_VOTE_SAMPLES), rays.shape[1] - 1), 1)
        is_person = hit & ((above == Role.PERSON).sum(1) >= (above == Role.OBSTACLE).sum(1))
        people_m = self._people(np.where(is_person, ranges_m, np.inf))
        # A ray that grazes an upright edge first meets it high up, far behind the foot that its neighbour found.
        nearest_m = np.lib.stride_tricks.sliding_window_view(np.pad(ranges_m, 2, "edge"), 5).min(1)
        is_foot = hit & ~is_person & (ranges_m <= nearest_m * 1.08 + 0.05)
        feet_m = self.camera_m + self._directions[is_foot] * ranges_m[is_foot, None]
        return GroundView(_look_up(roles, self._cell_table), feet_m, people_m)

    def _people(self, ranges_m: Floats) -> Floats:
        people = []
        while np.isfinite(nearest_m := ranges_m.min()):
            apart = np.abs(self._bearings - self._bearings[ranges_m.argmin()])
            theirs = np.isfinite(ranges_m) & (apart <= math.atan2(PERSON_SPAN_M, nearest_m))
            if theirs.sum() >= 2:
                bearing = (self._bearings[theirs].min() + self._bearings[theirs].max()) / 2
                people.append(Pose2.at(self.camera_m, bearing).apply([nearest_m + PERSON_DEPTH_M, 0]))
            ranges_m[theirs] = np.inf
        return np.reshape(people, (-1, 2))

    def _pixels(self, offsets_m: Floats) -> NDArray[np.int16]:
        """Return the pixel of each ground point, given as an offset from below the camera."""
        rotation, height_m = self.ground_from_camera[:3, :3], self.ground_from_camera[2, 3]
        return np.rint(self.lens.project(offsets_m @ rotation[:2] - height_m * rotation[2])).astype(np.int16)


def _look_up(roles: Pixels, table: NDArray[np.int16]) -> Pixels:
    return cv2.remap(roles, table, None, cv2.INTER_NEAREST, borderValue=Role.UNSEEN)
