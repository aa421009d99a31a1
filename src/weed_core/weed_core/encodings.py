"""Pixels out of the fields of a sensor_msgs/Image or CompressedImage. Needs no ROS."""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image

from weed_core.errors import InputError
from weed_core.images import MAX_IMAGE_PIXELS, Pixels, decode_image

# Values per pixel and the conversion to RGB. OpenCV names a Bayer pattern by its second row.
_BY_DEPTH = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_ENCODINGS = {f"{name}{bits}": layout for name, layout in _BY_DEPTH.items() for bits in (8, 16)} | {
    "8UC3": _BY_DEPTH["bgr"],
    "8UC1": _BY_DEPTH["mono"],
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": (1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": (1, cv2.COLOR_YUV2RGB_NV21),
}


def _unpad(image: Any) -> Pixels:
    if image.encoding not in _ENCODINGS:
        raise InputError(f"The image encoding {image.encoding!r} is none of {', '.join(_ENCODINGS)}.")
    channels, depth = _ENCODINGS[image.encoding][0], 2 if image.encoding.endswith("16") else 1
    planar, step = image.encoding.startswith("nv"), image.step
    height = image.height * 3 // 2 if planar else image.height
    if planar and height and len(image.data) == step * image.height:  # Some drivers count the colour plane in `step`.
        step = len(image.data) // height
    paired = (planar or channels == 2) and (image.width % 2 or (planar and image.height % 2))
    if paired or not 0 < image.width * channels * depth <= step or not 0 < step * height == len(image.data):
        raise InputError(f"A {image.width}×{image.height} {image.encoding} image has {len(image.data)} bytes.")
    rows = np.frombuffer(image.data, np.uint8).reshape(height, step)[:, : image.width * channels * depth]
    high_bytes = rows[:, (0 if image.is_bigendian else depth - 1) :: depth]
    return high_bytes.reshape(height, image.width, channels)


def _decompress(image: Any, flags: int) -> Pixels:
    try:
        width, height = Image.open(io.BytesIO(image.data)).size  # Reads the header only.
        if width * height > MAX_IMAGE_PIXELS:
            raise ValueError
        return decode_image(image.data, flags)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"A compressed image of format {image.format!r} is no readable JPEG or PNG.") from error


def rgb_from_image(image: Any) -> Pixels:
    if hasattr(image, "format"):
        # A Bayer image is compressed as it is, in grey.
        bayer = _ENCODINGS.get(image.format.partition(";")[0].strip()) if "bayer" in image.format else None
        pixels = _decompress(image, cv2.IMREAD_GRAYSCALE if bayer else cv2.IMREAD_COLOR)
        return cv2.cvtColor(pixels, bayer[1]) if bayer else pixels
    pixels, conversion = _unpad(image), _ENCODINGS[image.encoding][1]
    return pixels if conversion is None else cv2.cvtColor(np.ascontiguousarray(pixels), conversion)


def mask_from_image(image: Any) -> Pixels:
    if hasattr(image, "format"):
        return _decompress(image, cv2.IMREAD_GRAYSCALE)
    if image.encoding not in ("mono8", "8UC1"):
        raise InputError(f"A mask must be mono8, not {image.encoding}.")
    return _unpad(image)[..., 0]
