"""The camera's picture with its mask and rows. The topics are heard only while a phone is looking."""

import math
import time
from collections import deque
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from weed_core import images
from weed_core.encodings import mask_from_image, rgb_from_image
from weed_core.errors import InputError
from weed_core.geometry import Floats
from weed_core.ros.cameras import camera_topic
from weed_core.ros.node import LATCHED, NEWEST_SENSOR, STEADY
from weed_msgs.msg import Classes, Rows

WATCHING_S = 3.0
FRESH_S = 2.0
PERIOD_S = 0.25
SIDE_PX = 480
JPEG_QUALITY = 70
KEPT_FRAMES = 8


class Picture:
    """Messages are kept as bytes, and only the pair that is shown is decoded."""

    def __init__(self, node: Node) -> None:
        self.rows: Rows | None = None
        self._node = node
        self._colours = images.palette([])
        self._subscriptions: list[Any] = []
        self._frame_type: Any = Image
        self._frames: deque[bytes] = deque(maxlen=KEPT_FRAMES)
        self._mask: bytes | None = None
        self._mask_s = -math.inf
        self._asked_s = -math.inf
        node.create_subscription(Classes, "segmentation/classes", self._on_classes, LATCHED)
        node.create_timer(PERIOD_S, self._follow_demand, clock=STEADY)

    def jpeg(self) -> bytes | None:
        self._asked_s = time.monotonic()
        frames = list(self._frames)
        if not (frames and (raw_mask := self._mask)) or self._asked_s - self._mask_s > FRESH_S:
            return None
        frame = next((each for each in frames if _stamp(each) == _stamp(raw_mask)), frames[-1])
        try:
            rgb = images.shrunk(rgb_from_image(deserialize_message(frame, self._frame_type)), SIDE_PX)
            mask = mask_from_image(deserialize_message(raw_mask, Image))
        except InputError:
            return None
        shown = images.overlay(rgb, images.resize_mask(mask, (rgb.shape[1], len(rgb))), self._colours)
        lines_px = [line_px * len(rgb) / len(mask) for line_px in self._lines_px()]
        return images.encode_image(images.with_rows(shown, lines_px), ".jpg", jpeg_quality=JPEG_QUALITY)

    def _lines_px(self) -> list[Floats]:
        return [np.reshape(row.pixels, (-1, 2)) for row in self.rows.rows] if self.rows else []

    def _on_classes(self, message: Classes) -> None:
        self._colours = images.palette(message.names)

    def _on_mask(self, message: Any) -> None:
        self._mask = message
        self._mask_s = time.monotonic()

    def _follow_demand(self) -> None:
        node = self._node
        is_watched = time.monotonic() - self._asked_s < WATCHING_S
        is_stale = time.monotonic() - self._mask_s > FRESH_S
        topic, kind = camera_topic(node) if is_watched and (is_stale or not self._frames) else ("", self._frame_type)
        if not is_watched or kind is not self._frame_type:
            while self._subscriptions:
                node.destroy_subscription(self._subscriptions.pop())
            self._frames.clear()
        if topic and not self._subscriptions:
            self._frame_type = kind
            self._subscriptions = [
                node.create_subscription(kind, topic, self._frames.append, NEWEST_SENSOR, raw=True),
                node.create_subscription(Image, "segmentation/mask", self._on_mask, NEWEST_SENSOR, raw=True),
            ]


def _stamp(serialised: bytes) -> bytes:
    """A header's stamp comes right after the four bytes that name the encoding."""
    return serialised[4:12]
