"""Soil and floor textures that repeat without a seam."""

from pathlib import Path

import cv2
import numpy as np

from weed_core.geometry import Floats
from weed_core.images import write_image
from weed_sim.world.mesh import hsv, write_obj

TEXTURE_PX = 1024
TEXTURE_M = 4.0
GROUND_HALF_M = 300.0


def _noise(rng: np.random.Generator, grain_px: float) -> Floats:
    """Return periodic noise of unit spread whose features are about `grain_px` wide."""
    frequency = np.hypot(np.fft.fftfreq(TEXTURE_PX)[:, None], np.fft.rfftfreq(TEXTURE_PX))
    spectrum = np.exp(-((frequency * grain_px * 2) ** 2) + 2j * np.pi * rng.random(frequency.shape))
    spectrum[0, 0] = 0
    noise = np.fft.irfft2(spectrum)
    scaled: Floats = noise / noise.std()
    return scaled


def soil(rng: np.random.Generator) -> Floats:
    """Return earth with damp patches, clods lit from one side, stones and straw."""
    clods = _noise(rng, rng.uniform(3, 8))
    relief = clods - np.roll(clods, 2, rng.integers(2))
    shade = 1 + rng.uniform(0.04, 0.12) * _noise(rng, 70) + rng.uniform(0.06, 0.16) * relief + 0.06 * _noise(rng, 1.5)
    texture = shade[..., None] * hsv(rng, (0.045, 0.2, 0.35), (0.115, 0.55, 0.7))
    for point in rng.integers(20, TEXTURE_PX - 20, (rng.integers(100, 600), 2)):
        if rng.random() < 0.7:
            stone = hsv(rng, (0.05, 0.03, 0.3), (0.12, 0.25, 0.75)).tolist()
            cv2.ellipse(texture, point.tolist(), rng.integers(1, 6, 2).tolist(), rng.uniform(0, 180), 0, 360, stone, -1)
        else:
            straw = hsv(rng, (0.09, 0.2, 0.6), (0.13, 0.5, 0.85)).tolist()
            cv2.line(texture, point.tolist(), (point + rng.integers(-18, 19, 2)).tolist(), straw)
    return texture


def turf(rng: np.random.Generator) -> Floats:
    """Return mown grass: fine blades, with paler and drier patches."""
    shade = 1 + rng.uniform(0.03, 0.1) * _noise(rng, 60) + rng.uniform(0.1, 0.18) * _noise(rng, 1.5)
    dry = np.clip(rng.uniform(0.1, 0.3) * (_noise(rng, 25) + _noise(rng, 2)), 0, 1)[..., None]
    green, straw = hsv(rng, (0.17, 0.35, 0.3), (0.3, 0.65, 0.55)), hsv(rng, (0.11, 0.3, 0.45), (0.15, 0.5, 0.65))
    texture: Floats = shade[..., None] * (green + dry * (straw - green))
    return texture


def floor(rng: np.random.Generator) -> Floats:
    """Return stained concrete or tiles, sometimes with a painted line."""
    shade = 1 + rng.uniform(0.01, 0.06) * _noise(rng, 50) + rng.uniform(0.02, 0.06) * _noise(rng, 2)
    tiles = rng.choice([1, 2, 4, 8])
    side = TEXTURE_PX // tiles
    shade *= np.kron(rng.uniform(0.94, 1.06, (tiles, tiles)), np.ones((side, side)))
    joint = np.arange(TEXTURE_PX) % side < 3
    shade[joint | joint[:, None]] *= rng.uniform(0.6, 0.9)
    texture = shade[..., None] * hsv(rng, (0, 0, 0.4), (1, 0.25, 0.8))
    if rng.random() < 0.5:
        texture[:, 500:522] = hsv(rng, (0.12, 0, 0.8), (0.16, 0.9, 0.95))
    return texture


def save_ground(path: Path, texture: Floats) -> None:
    """Write the ground's OBJ file and, beside it, its PNG."""
    write_image(path.with_suffix(".png"), (texture.clip(0, 1) * 255).astype(np.uint8))
    corners = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])[[[0, 1, 2], [0, 2, 3]],] * GROUND_HALF_M
    write_obj(path, corners, np.array([[0.0, 0, 1]] * 2), corners[..., :2] / TEXTURE_M)
