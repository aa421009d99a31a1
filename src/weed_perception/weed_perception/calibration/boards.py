"""Checkerboards and ChArUco boards, and their corners in an image."""

import re
from dataclasses import dataclass

import cv2
import numpy as np

from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_core.images import Pixels, resize

LEAST_CORNERS = 8
_SEARCH_PX = 1600


@dataclass(frozen=True)
class View:
    """Points on the board, in metres, and the pixel of each. `centre_m` is given if only part of the board shows."""

    points_m: Floats
    pixels: Floats
    centre_m: Floats | None = None


class Board:
    """`size` counts a checkerboard's inner corners, or a ChArUco board's squares. Only the latter has `marker_m`."""

    def __init__(self, size: str, square_m: float, marker_m: float = 0.0, dictionary: str = "5X5_100") -> None:
        found = re.fullmatch(r"\s*(\d{1,2})\s*[x×X*]\s*(\d{1,2})\s*", size)
        if not found or min(int(found[1]), int(found[2])) < 3:
            raise InputError(f"--board {size}: write the inner corners across and down, at least 3 each, as in 9x6.")
        if not 0.002 <= square_m <= 1 or not 0 <= marker_m < square_m:
            raise InputError("--square is a square's side in metres, as in 0.025, and --marker must be less.")
        self.size, self.square_m, self._charuco = (int(found[1]), int(found[2])), square_m, None
        if marker_m:
            if (number := getattr(cv2.aruco, f"DICT_{dictionary.upper().removeprefix('DICT_')}", None)) is None:
                raise InputError(f"OpenCV has no ArUco dictionary {dictionary}. Write it as in 5X5_100.")
            self._charuco = cv2.aruco.CharucoBoard(
                self.size, square_m, marker_m, cv2.aruco.getPredefinedDictionary(number)
            )

    def find(self, rgb: Pixels) -> View | None:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        if self._charuco:
            pixels, ids, *_ = cv2.aruco.CharucoDetector(self._charuco).detectBoard(grey)
            if ids is None or len(ids) < LEAST_CORNERS or self._charuco.checkCharucoCornersCollinear(ids):
                return None
            points_m = np.asarray(self._charuco.getChessboardCorners(), float).reshape(-1, 3)[ids.ravel(), :2]
            # OpenCV's versions disagree by half a pixel on where these lie, so they are found again.
            return View(points_m, _refined(grey, pixels.reshape(-1, 2)), np.multiply(self.size, self.square_m / 2))
        scale = min(1.0, _SEARCH_PX / max(grey.shape))
        small = resize(grey, (round(grey.shape[1] * scale), round(len(grey) * scale)))
        found, pixels = cv2.findChessboardCorners(small, self.size)
        if not found:
            found, pixels = cv2.findChessboardCornersSB(small, self.size, flags=cv2.CALIB_CB_EXHAUSTIVE)
        points_m = np.mgrid[: self.size[1], : self.size[0]].reshape(2, -1).T[:, ::-1] * self.square_m
        return View(points_m, _refined(grey, (pixels.reshape(-1, 2) + 0.5) / scale - 0.5)) if found else None


def _refined(grey: Pixels, pixels: Floats) -> Floats:
    """The window must stay clear of the next corner."""
    apart_px = np.linalg.norm(pixels[:, None] - pixels, axis=-1) + np.eye(len(pixels)) * 1e9
    reach = int(np.clip(apart_px.min() * 0.35, 2, 5 * max(1, max(grey.shape) / 640)))
    stop = cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_COUNT, 50, 1e-3
    corners = np.ascontiguousarray(pixels, np.float32).reshape(-1, 1, 2)
    return np.asarray(cv2.cornerSubPix(grey, corners, (reach, reach), (-1, -1), stop), float).reshape(-1, 2)
