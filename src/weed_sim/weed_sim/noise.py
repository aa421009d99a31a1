"""Pixel noise for the simulated camera. Gazebo's own leaves no trace in an 8-bit image at realistic levels."""

import cv2
import numpy as np

from weed_core.images import Pixels
from weed_sim.scenario import Camera


class PixelNoise:
    """Adds a random stretch of one long Gaussian sample, which is far cheaper than a new sample for each frame."""

    def __init__(self, camera: Camera, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        values = self._rng.standard_normal(6 * camera.width_px * camera.height_px, np.float32)
        self._sample = np.round(values * camera.noise * 255).astype(np.int16)

    def __call__(self, rgb: Pixels) -> Pixels:
        start = self._rng.integers(len(self._sample) - rgb.size)
        return cv2.add(rgb, self._sample[start : start + rgb.size].reshape(rgb.shape), dtype=cv2.CV_8U)
