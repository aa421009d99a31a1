"""Pixels out of the fields of a sensor_msgs/Image. Needs no ROS."""

from typing import Any

import cv2
import numpy as np

from weed_core.errors import InputError
from weed_core.images import Pixels

# Bytes per pixel and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
_ENCODINGS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}


def _unpad(image: Any) -> Pixels:
    if image.encoding not in _ENCODINGS:
        raise InputError(f"The image encoding {image.encoding!r} is none of {', '.join(_ENCODINGS)}.")
    channels = _ENCODINGS[image.encoding][0]
    if not 0 < image.width * channels <= image.step or not 0 < image.step * image.height == len(image.data):
        raise InputError(f"A {image.width}×{image.height} {image.encoding} image has {len(image.data)} bytes.")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    return rows[:, : image.width * channels].reshape(image.height, image.width, channels)


def rgb_from_image(image: Any) -> Pixels:
    pixels, conversion = _unpad(image), _ENCODINGS[image.encoding][1]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def mask_from_image(image: Any) -> Pixels:
    if image.encoding != "mono8":
        raise InputError(f"A mask must be mono8, not {image.encoding}.")
    return _unpad(image)[..., 0]
