"""The lens, from several views of a board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from scipy.optimize import least_squares

from weed_core.camera import Lens
from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_perception.calibration.boards import View
from weed_perception.calibration.ground import camera_from_plane

Model = Literal["pinhole", "rational", "fisheye"]
LEAST_VIEWS, MAX_VIEWS = 4, 40
LEAST_TILT_RAD = 0.25
MAX_ERROR_SHARE = 0.00125  # Of the image's diagonal: 1 pixel at 640×480.


@dataclass(frozen=True)
class LensFit:
    """`error_px` is the RMS distance between the corners and where the fit puts them."""

    lens: Lens
    error_px: float


def _residuals(lens: Lens, view: View, pose: Floats) -> Floats:
    """`pose` is a rotation vector and a translation."""
    points = view.points_m @ cv2.Rodrigues(pose[:3])[0][:, :2].T + pose[3:]
    return (lens.distort(points / points[:, 2:]) - view.pixels).ravel()


def _pose(lens: Lens, view: View) -> Floats:
    transform = camera_from_plane(lens, view)
    return np.concatenate([cv2.Rodrigues(transform[:3, :3])[0].ravel(), transform[:3, 3]])


def _fit_fisheye(views: Sequence[View], size: tuple[int, int]) -> Lens:
    """OpenCV's own fisheye fit gives up on ordinary sets of views, and its flags differ between versions."""

    def lens_of(values: Sequence[float]) -> Lens:
        return Lens(
            size, (abs(values[0]), abs(values[1])), (values[2], values[3]), "equidistant", (*values[4:6], 0.0, 0.0)
        )

    def misfit(lens: Lens) -> float:
        return sum(np.square(_residuals(lens, view, _pose(lens, view))).sum() for view in views)

    widest_px = max(np.linalg.norm(view.pixels - np.divide(size, 2), axis=1).max() for view in views)
    guesses = [[focal, focal, size[0] / 2, size[1] / 2, 0.0, 0.0] for focal in widest_px / np.linspace(0.2, 1.45, 20)]
    first = min(guesses, key=lambda guess: misfit(lens_of(guess)))

    def residuals(values: Floats) -> Floats:
        lens = lens_of(values[:6].tolist())
        return np.concatenate(
            [_residuals(lens, view, pose) for view, pose in zip(views, values[6:].reshape(-1, 6), strict=True)]
        )

    start = np.concatenate([first, *(_pose(lens_of(first), view) for view in views)])
    return lens_of(least_squares(residuals, start, method="lm", x_scale="jac").x[:6].tolist())


def _fit_pinhole(views: Sequence[View], size: tuple[int, int], rational: bool) -> Lens:
    points = [np.pad(view.points_m, ((0, 0), (0, 1))).astype(np.float32) for view in views]
    pixels = [view.pixels.astype(np.float32) for view in views]
    flags = cv2.CALIB_RATIONAL_MODEL if rational else cv2.CALIB_FIX_K3  # A free k3 runs wild where no board was.
    _, matrix, distortion, *_ = cv2.calibrateCamera(points, pixels, size, None, None, flags=flags)
    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    model, count = ("rational_polynomial", 8) if rational else ("plumb_bob", 5)
    return Lens(size, (fx, fy), (cx, cy), model, tuple(distortion.ravel()[:count].tolist()))


def varied(views: Sequence[View]) -> list[View]:
    """Return up to MAX_VIEWS whose outlines differ most."""
    outlines = np.array(
        [[*view.pixels.mean(0), *np.cov(view.pixels.T).ravel() / np.sqrt(view.pixels.var(0).sum())] for view in views]
    )
    chosen = [0]
    while len(chosen) < min(MAX_VIEWS, len(views)):
        distances = np.linalg.norm(outlines[:, None] - outlines[chosen], axis=-1).min(1)
        if distances.max() < 2:
            break
        chosen.append(int(distances.argmax()))
    return [views[index] for index in sorted(chosen)]


def fit_lens(views: Sequence[View], size: tuple[int, int], model: Model) -> LensFit:
    more = (
        "Take 10 to 20 photos, with the board tilted by about 30° in different ways and reaching the image's corners."
    )
    if len(views := varied(views)) < LEAST_VIEWS:
        raise InputError(f"There are only {len(views)} different views of the board. {more}")
    try:
        lens = _fit_fisheye(views, size) if model == "fisheye" else _fit_pinhole(views, size, model == "rational")
        poses = [_pose(lens, view) for view in views]
    except (cv2.error, InputError) as error:
        raise InputError(f"No lens fits those views. {more}") from error
    normals = np.array([cv2.Rodrigues(pose[:3])[0][:, 2] for pose in poses])
    if np.abs(normals @ normals.T).min() > math.cos(LEAST_TILT_RAD):
        raise InputError(f"The board faces the same way in every view, which leaves the focal length open. {more}")
    residuals = np.concatenate([_residuals(lens, view, pose) for view, pose in zip(views, poses, strict=True)])
    error_px = math.sqrt(2 * np.mean(residuals**2))
    if not error_px < MAX_ERROR_SHARE * math.hypot(*size):
        other = "pinhole" if model == "fisheye" else "fisheye"
        raise InputError(
            f"The fit is poor: the corners are {error_px:.1f} pixels out. "
            f"Use a flat board and sharp photos, or try --lens {other}."
        )
    return LensFit(lens, error_px)
