"""The lens: from points in the optical frame to pixels."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from weed_core.errors import InputError
from weed_core.geometry import Floats

CALIBRATE = 'Calibrate it with "weed calibrate camera", and give the file to its driver or as camera.file.'
_COEFFICIENTS = {"": 0, "plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}


@dataclass(frozen=True)
class Lens:
    """Intrinsics as in sensor_msgs/CameraInfo. The optical frame has z forward, x right and y down."""

    size: tuple[int, int]
    focal_px: tuple[float, float]
    centre_px: tuple[float, float]
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        numbers = [*self.focal_px, *self.centre_px, *self.distortion]
        if not np.isfinite(numbers).all() or min(*self.size, *self.focal_px) <= 0:
            raise InputError(f"The camera is not calibrated: its CameraInfo has no usable intrinsics. {CALIBRATE}")
        if self.model not in _COEFFICIENTS or any(self.distortion[8:]):
            raise InputError(f"The lens model {self.model} is not plumb_bob, rational_polynomial or equidistant.")

    def scaled_to(self, size: tuple[int, int]) -> "Lens":
        """Return the lens for the same view at another resolution."""
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        if abs(x / y - 1) > 0.01:
            raise InputError(
                f"The calibration is for {self.size[0]}×{self.size[1]} but frames are {size[0]}×{size[1]} "
                f"(another aspect ratio). {CALIBRATE}"
            )
        centre = (self.centre_px[0] + 0.5) * x - 0.5, (self.centre_px[1] + 0.5) * y - 0.5
        return replace(self, size=size, focal_px=(self.focal_px[0] * x, self.focal_px[1] * y), centre_px=centre)

    def project(self, points: Floats, rim_px: float = 0.0) -> Floats:
        """Return the (column, row) of each point, or -1 in both where it is more than `rim_px` out of view."""
        ahead = points[..., 2] > 1e-3
        rays = points / np.where(ahead, points[..., 2], 1.0)[..., None]
        pixels = self.distort(rays)
        inside = ((pixels > -0.5 - rim_px) & (pixels < np.array(self.size) - 0.5 + rim_px)).all(-1)
        pixels[~(ahead & inside & (np.hypot(rays[..., 0], rays[..., 1]) < self._fold_radius))] = -1
        return pixels

    def distort(self, rays: Floats) -> Floats:
        """Return the pixel of each point at depth 1, whether or not it is in view."""
        x, y = rays[..., 0], rays[..., 1]
        if self.model != "equidistant" and not any(self.distortion):
            return rays[..., :2] * self.focal_px + self.centre_px
        radius = np.hypot(x, y)
        scale = self._radial_scale(radius)
        p1, p2 = (0.0, 0.0) if self.model == "equidistant" else (*self.distortion, 0, 0, 0, 0)[2:4]
        column = x * scale + 2 * p1 * x * y + p2 * (radius**2 + 2 * x * x)
        row = y * scale + 2 * p2 * x * y + p1 * (radius**2 + 2 * y * y)
        pixels: Floats = np.stack([column, row], -1) * self.focal_px + self.centre_px
        return pixels

    def matrix(self) -> Floats:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    def unproject(self, pixels: Floats) -> Floats:
        """Return the point at depth 1 on the ray of each of N (column, row)."""
        points, known = np.reshape(pixels, (-1, 1, 2)).astype(float), _COEFFICIENTS[self.model] or 5
        coefficients = np.array([*self.distortion, *[0.0] * 8][: max(known, min(len(self.distortion), 8))])
        if self.model == "equidistant":
            flat = cv2.fisheye.undistortPoints(points, self.matrix(), coefficients[:4])
        else:
            flat = cv2.undistortPoints(points, self.matrix(), coefficients)
        rays = np.column_stack([flat.reshape(-1, 2), np.ones(len(points))])
        for _ in range(
            8 * (self.model != "equidistant" and any(self.distortion))
        ):  # OpenCV stops short on wide lenses.
            here, right, down = (self.distort(rays + step) for step in ([0, 0, 0], [1e-6, 0, 0], [0, 1e-6, 0]))
            slopes = np.stack([right - here, down - here], -1) / 1e-6
            rays[:, :2] += (np.linalg.pinv(slopes) @ (points[:, 0] - here)[..., None])[..., 0].clip(-0.3, 0.3)
        return rays

    def _radial_scale(self, radius: Floats) -> Floats:
        k = (*self.distortion, *[0.0] * 8)
        if self.model == "equidistant":
            angle = np.arctan(radius)
            return np.polyval([k[3], k[2], k[1], k[0], 1], angle**2) * angle / np.maximum(radius, 1e-12)
        return np.polyval([k[4], k[1], k[0], 1], radius**2) / np.polyval([k[7], k[6], k[5], 1], radius**2)

    @cached_property
    def _fold_radius(self) -> float:
        """Past this radius the distortion polynomial turns back, and would map unseen points into the image."""
        radii = np.tan(np.linspace(0, 1.56, 500))
        turned = np.flatnonzero(np.diff(radii * self._radial_scale(radii)) <= 0)
        return float(radii[turned[0]]) if len(turned) else np.inf
