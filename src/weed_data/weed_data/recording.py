"""A bag, a video or a folder of photos, as one stream of frames and other messages."""

import contextlib
import itertools
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from weed_core import decoding
from weed_core.camera import Lens
from weed_core.encodings import rgb_from_image
from weed_core.errors import InputError
from weed_core.images import IMAGE_SUFFIXES, Pixels, read_image
from weed_data.bags import Bag, Record, is_bag
from weed_data.media import files_in
from weed_data.videos import VIDEO_SUFFIXES, frame_count, video_frames

PHOTO_PERIOD_S = 0.1
OPENING_S = 10.0  # Latched topics come within this time of a bag's start.
IMAGE_TYPES = ("Image", "CompressedImage", "CompressedVideo", "FFMPEGPacket")
_TYPES = {"odom": "Odometry", "imu": "Imu", "scan": "LaserScan", "fix": "NavSatFix", "camera_info": "CameraInfo"}
_NAMES = {
    "goal_pose": "PoseStamped",
    "map": "OccupancyGrid",
    "nozzles": "Nozzles",
    "robot_settings": "String",
    "diagnostics": "DiagnosticArray",
}
_TRUTH = re.compile("label|truth")
_NOT_A_CAMERA = re.compile("segmentation|depth|disparity|overlay|mask|label|truth", re.IGNORECASE)
_CODECS = {"264": "h264", "265": "hevc", "hevc": "hevc"}


@dataclass(frozen=True)
class Shot:
    """A frame that may not be decoded yet. `name` is what its files are called."""

    name: str
    stamp_s: float
    frame_id: str
    pixels: Callable[[], Pixels]
    photo: Path | None = None


@dataclass(frozen=True)
class Message:
    """`role` is our name for its topic."""

    role: str
    record: Record


def name_of(stamp_s: float) -> str:
    return f"{round(stamp_s * 1e3):013d}"


@dataclass
class _Video:
    """Decodes a stream whose frames depend on each other. Those before the first key frame are lost."""

    codec: Any = None
    sent: dict[int, tuple[float, str]] = field(default_factory=dict)
    count: int = 0

    def feed(self, name: str | None, data: bytes, stamp_s: float, frame_id: str) -> Iterator[Shot]:
        import av

        self.codec, packet = self.codec or av.CodecContext.create(str(name), "r"), av.Packet(data) if name else None
        if packet is not None:
            packet.pts, self.sent[self.count], self.count = self.count, (stamp_s, frame_id), self.count + 1
            self.sent.pop(self.count - 100, None)
        with contextlib.suppress(av.FFmpegError):
            for frame in self.codec.decode(packet):
                stamp_s, frame_id = self.sent.pop(frame.pts, (stamp_s, frame_id))
                yield Shot(name_of(stamp_s), stamp_s, frame_id, partial(np.asarray, frame.to_ndarray(format="rgb24")))


class Recording:
    """`topics` has the bag's topic for each role that it can fill, and `notes` says what could not be read."""

    def __init__(self, path: Path, chosen: Mapping[str, str] | None = None) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist.")
        self.path, self.bag = path, Bag(path) if is_bag(path) else None
        self.topics: dict[str, str] = {}
        self.opening: list[Message] = []
        self.stamp_offset_s = 0.0  # From when the last frame was recorded to its stamp, if those are on two clocks.
        self._notes: list[str] = []
        self._photos: list[Path] = []
        if self.bag:
            self._choose_topics(self.bag, chosen or {})
            self.frames = self.bag.counts[self.topics.get("image", "")]
            self._read_opening(self.bag)
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            self.frames = frame_count(path)
        else:
            if path.is_dir():
                self._photos, note = files_in(path, IMAGE_SUFFIXES)
                self._notes += filter(None, [note])
            elif path.suffix.lower() in IMAGE_SUFFIXES:
                self._photos = [path]
            self.frames = len(self._photos)
            if not self.frames:
                raise InputError(f"{path} is not a bag (.mcap, .db3, .bag), a video or a folder of photos.")

    @property
    def notes(self) -> list[str]:
        return [*(self.bag.losses.values() if self.bag else ()), *self._notes]

    def settings(self) -> dict[str, Any]:
        """Return the settings of the robot that made this, if it was one of ours."""
        texts = [item.record.decode().data for item in self.opening if item.role == "robot_settings"]
        with contextlib.suppress(ValueError, IndexError):
            return values if isinstance(values := json.loads(texts[0]), dict) else {}
        return {}

    def lens(self, rectified: bool) -> Lens | None:
        """Return the calibration that a bag holds."""
        topic = self.topics.get("camera_info")
        record = next(iter(self.bag.records([topic])), None) if self.bag and topic else None
        return decoding.lens_from_message(record.decode(), rectified) if record else None

    def sampled(self, count: int) -> Iterator[Shot]:
        """Yield at most about `count` frames, evenly spread."""
        return itertools.islice(self.shots(), 0, None, max(1, math.ceil(self.frames / count)))

    def events(self) -> Iterator[Shot | Message]:
        if self.bag:
            yield from self._bag_events(self.bag)
        elif self._photos:
            for index, file in enumerate(self._photos):
                yield Shot(file.stem, index * PHOTO_PERIOD_S, "camera", partial(read_image, file), file)
        else:
            self._notes.clear()
            for index, frame in enumerate(video_frames(self.path, self._notes)):
                yield Shot(f"{index:06d}", frame.time_s, "camera", frame.pixels)

    def shots(self) -> Iterator[Shot]:
        return (event for event in self.events() if isinstance(event, Shot))

    def _bag_events(self, bag: Bag) -> Iterator[Shot | Message]:
        roles, video, unreadable = {topic: role for role, topic in self.topics.items()}, _Video(), 0
        for record in bag.records(roles):
            if roles[record.topic] != "image":
                yield Message(roles[record.topic], record)
                continue
            try:
                image = record.decode()
            except InputError:
                unreadable += 1
                continue
            head = getattr(image, "header", None)
            stamp_s = decoding.seconds(head.stamp if head else image.timestamp) or record.recorded_s
            self.stamp_offset_s = stamp_s - record.recorded_s if abs(stamp_s - record.recorded_s) > OPENING_S else 0.0
            form = getattr(image, "format", getattr(image, "encoding", "")).lower()
            if codec := next((name for mark, name in _CODECS.items() if mark in form), None):
                yield from video.feed(codec, bytes(image.data), stamp_s, (head or image).frame_id)
            else:
                yield Shot(name_of(stamp_s), stamp_s, (head or image).frame_id, partial(rgb_from_image, image))
        if video.codec:
            yield from video.feed(None, b"", 0.0, "")
        self._notes[:] = [f"{unreadable} messages on {self.topics['image']} cannot be read."] if unreadable else []

    def _choose_topics(self, bag: Bag, chosen: Mapping[str, str]) -> None:
        images = bag.of_type(*IMAGE_TYPES)
        cameras = [name for name in images if not _NOT_A_CAMERA.search(name)] or [
            n for n in images if "segmentation/" not in n
        ]
        # A compressed or rectified copy of a camera's frames is no other camera.
        cameras = [
            name
            for name in cameras
            if name.rpartition("/")[0] not in cameras and name.replace("_rect", "_raw", 1) not in set(cameras) - {name}
        ]
        options = {role: bag.of_type(kind) for role, kind in _TYPES.items()}
        options |= {
            role: [name for name in bag.of_type(kind) if name.endswith(f"/{role}")] for role, kind in _NAMES.items()
        }
        options |= {
            role: [n for n in bag.of_type("TFMessage", "tfMessage") if n.endswith(f"/{role}")]
            for role in ("tf", "tf_static")
        }
        options = {
            "image": cameras,
            "truth": [name for name in images if _TRUTH.search(name) and name not in cameras],
            **options,
        }
        if unknown := chosen.keys() - options.keys():
            raise InputError(f"--topic {unknown.pop()}=…: the roles are {', '.join(options)}.")
        for role, names in options.items():
            if role in chosen:
                names = [name for name in bag.topics if name.lstrip("/") == chosen[role].lstrip("/")]
                if not names:
                    raise InputError(
                        f"{self.path} has no topic {chosen[role]}. It has {', '.join(sorted(bag.topics))}."
                    )
            elif role == "camera_info":
                own = [name for name in names if self.topics.get("image", "").startswith(name.rpartition("/")[0] + "/")]
                names = sorted(own, key=len)[-1:] or names[: len(names) == 1 >= len(cameras)]
            elif len(names) > 1 and role != "image":
                names = [name for name in names if name == f"/{role}"] or names
            if len(names) > 1 and (role == "image" or (role == "odom" and "image" in self.topics)):
                raise InputError(
                    f"{self.path} has several: {', '.join(names)}. Choose one, as in --topic {role}={names[0]}."
                )
            if len(names) == 1:
                self.topics[role] = names[0]

    def _read_opening(self, bag: Bag) -> None:
        """Latched messages may be recorded after the first frames, and only in a split bag's first part."""
        for part in filter(None, (bag.first_part(), bag) if "image" in self.topics else ()):
            roles = {
                name: role
                for name in part.topics
                for role in ("tf_static", "robot_settings")
                if name.endswith(f"/{role}")
            }
            left, began_s = sum(part.counts[name] for name in roles), None
            for record in part.records() if left else ():
                began_s = record.recorded_s if began_s is None else began_s
                if record.topic in roles:
                    self.opening.append(Message(roles[record.topic], record))
                    left -= 1
                if not left or record.recorded_s - began_s > OPENING_S:
                    break
