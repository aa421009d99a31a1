"""Image files and the colours in which masks are shown."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from weed_core.errors import InputError
from weed_core.files import read_bytes

Pixels: TypeAlias = NDArray[np.uint8]

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
MAX_IMAGE_BYTES = 512 << 20
MAX_IMAGE_PIXELS = 150_000_000
CLASS_COLOURS = {
    "soil": (110, 85, 60),
    "floor": (200, 200, 200),
    "crop": (0, 220, 70),
    "weed": (255, 40, 40),
    "obstacle": (60, 110, 255),
    "person": (255, 200, 0),
}


def read_image(path: Path, flags: int = cv2.IMREAD_COLOR) -> Pixels:
    """Decode a file to RGB, turned as its EXIF tag says. `flags` are OpenCV's; one channel stays one."""
    data = read_bytes(path, MAX_IMAGE_BYTES)
    too_large = InputError(f"{path} has more than the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels.")
    unreadable = InputError(f"{path} is not a readable image: it is damaged, cut short or of another type.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            width, height = Image.open(io.BytesIO(data)).size  # Reads the header only.
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError) as error:
        raise unreadable from error
    if width * height > MAX_IMAGE_PIXELS:
        raise too_large
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if pixels is None:
        raise unreadable
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def encode_image(pixels: Pixels, suffix: str, jpeg_quality: int = 90) -> bytes:
    """Encode RGB or single-channel pixels in the format that `suffix` names."""
    ordered = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    options = [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality] if suffix == ".jpg" else []
    return bytes(cv2.imencode(suffix, ordered, options)[1])


def write_image(path: Path, pixels: Pixels) -> None:
    path.write_bytes(encode_image(pixels, path.suffix.lower()))


def resize(rgb: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale to (width, height) without aliasing. Halving first is several times faster than one area filter."""
    while rgb.shape[1] >= 2 * size[0] and rgb.shape[0] >= 2 * size[1]:
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    return rgb if rgb.shape[1::-1] == size else cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR)


def resize_mask(mask: Pixels, size: tuple[int, int]) -> Pixels:
    """Scale class ids to (width, height), with pixel centres lined up as in `resize`."""
    return mask if mask.shape[::-1] == size else cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)


def palette(classes: Sequence[str]) -> Pixels:
    """Return 256 RGB colours, indexed by class id."""
    colours = np.random.default_rng(0).integers(40, 256, (256, 3), dtype=np.uint8)
    for index, name in enumerate(classes):
        colours[index] = CLASS_COLOURS.get(name, colours[index])
    return colours


def colourise(mask: Pixels, colours: Pixels) -> Pixels:
    return cv2.applyColorMap(mask, colours[:, None])


def overlay(rgb: Pixels, mask: Pixels, colours: Pixels) -> Pixels:
    """Tint every pixel that is not of class 0, the ground, in its class's colour."""
    return cv2.copyTo(cv2.addWeighted(rgb, 0.5, colourise(mask, colours), 0.5, 0), mask, rgb.copy())
