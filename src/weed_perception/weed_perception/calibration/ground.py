"""The camera's pose over a plane, from known points on it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from transforms3d.euler import mat2euler

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import BODY_FROM_OPTICAL, Floats, Pose2
from weed_perception.calibration.boards import View

MAX_ERROR_SHARE = 0.01  # Of the camera's distance from the points.
LEAST_SPAN_SHARE = 0.08  # Of the image's diagonal.
_STEEP = math.cos(math.radians(75))


def camera_from_plane(lens: Lens, view: View) -> Floats:
    points, rays = np.pad(view.points_m, ((0, 0), (0, 1))).astype(float), lens.unproject(view.pixels)[:, :2].copy()
    found, turn, shift = cv2.solvePnP(points, rays, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
    if not found or not np.isfinite([turn, shift]).all():
        raise InputError("No camera pose fits those points. They must not lie on one line.")
    turn, shift = cv2.solvePnPRefineLM(points, rays, np.eye(3), None, turn, shift)
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    return transform


def on_plane(lens: Lens, plane_from_camera: Floats, pixels: Floats) -> Floats:
    rays, position = lens.unproject(pixels) @ plane_from_camera[:3, :3].T, plane_from_camera[:3, 3]
    points: Floats = position[:2] - rays[:, :2] * position[2] / rays[:, 2:]
    return points


@dataclass(frozen=True)
class GroundFit:
    """`error_m` is the RMS miss of the points on the ground, and `centre_m` their middle."""

    ground_from_camera: Floats
    error_m: float
    centre_m: Floats

    def mount(self) -> list[float]:
        """Return the x, y, z, roll, pitch and yaw of the camera's body."""
        body = self.ground_from_camera @ BODY_FROM_OPTICAL.T
        return [*body[:3, 3].tolist(), *map(float, mat2euler(body))]

    @property
    def footprint(self) -> Pose2:
        """The point under the camera, and the way it faces. If it looks nearly straight down, the image's rows tell."""
        (right_x, _, ahead_x, x), (right_y, _, ahead_y, y) = self.ground_from_camera[:2].tolist()
        steep = math.hypot(ahead_x, ahead_y) < _STEEP
        return Pose2(x, y, math.atan2(right_x, -right_y) if steep else math.atan2(ahead_y, ahead_x))


def fit_ground(lens: Lens, view: View, measured: bool = False) -> GroundFit:
    """A board has no side that is up, so it is turned over if need be. Points that were `measured` must not be."""
    if np.hypot(*np.ptp(view.pixels, axis=0)) < LEAST_SPAN_SHARE * math.hypot(*lens.size):
        raise InputError(
            "The points fill too little of the image to fix the camera's tilt. Use a larger or nearer board."
        )
    ground_from_camera = np.linalg.inv(camera_from_plane(lens, view)).astype(float)
    errors_m = np.linalg.norm(on_plane(lens, ground_from_camera, view.pixels) - view.points_m, axis=1)
    error_m, range_m = (
        float(np.sqrt(np.mean(errors_m**2))),
        math.dist(ground_from_camera[:3, 3], (*view.points_m.mean(0), 0)),
    )
    if not error_m < MAX_ERROR_SHARE * range_m * (2 if measured else 1):
        advice = (
            "Check each point's pixel and distance"
            if measured
            else "Check that the board lies flat, and its --board size"
        )
        raise InputError(
            f"The fit is poor: the points are {100 * error_m:.1f} cm out. "
            f"{advice}, and that the camera file is this camera's."
        )
    centre_m = (view.points_m.min(0) + view.points_m.max(0)) / 2 if view.centre_m is None else view.centre_m
    if ground_from_camera[2, 3] < 0:
        if measured:
            raise InputError("Those points put the camera under the ground. x is forward, and y is to the left.")
        ground_from_camera, centre_m = np.diag([1.0, -1, -1, 1]) @ ground_from_camera, centre_m * [1, -1]
    return GroundFit(ground_from_camera, error_m, centre_m)
