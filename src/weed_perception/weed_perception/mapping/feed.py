"""Pairs each mask and scan with its lens and its pose, and hands them to the mapper. The node and replay share it."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from weed_core import decoding
from weed_core.camera import Lens
from weed_core.camera_files import read_camera_file
from weed_core.config import Config
from weed_core.decoding import Scan
from weed_core.errors import InputError
from weed_core.geometry import BODY_FROM_OPTICAL, Floats, Pose2, rigid
from weed_core.images import Pixels
from weed_core.localisation import Localisation
from weed_core.poses import MAX_GAP_S
from weed_core.robot import Body
from weed_perception.mapping.mapper import Mapper, Mapping, Scene
from weed_perception.mapping.row_guard import RowSettings

POSE_WAIT_S = 0.3
SCAN_TIMEOUT_S = 0.25
SLOPE_MEMORY_M = 3.0  # A tilt that lasts this far is the ground's, and not the robot's against it.
OUT_OF_ORDER = "A frame is stamped before the last, so it was dropped."


class CameraSetup(Config):
    """What replaces or corrects the camera's own messages."""

    file: str = Field("", description="A ROS, OpenCV or Kalibr camera file, in place of `camera_info`.")
    mount: list[float] = Field(
        [], description="[x, y, z, roll, pitch, yaw] of the camera's body on the base, in place of TF."
    )
    delay_s: float = Field(0.0, ge=-1, le=1, description="How long before its stamp a frame was really taken.")
    rectified: bool = Field(False, description="The images are undistorted already, as on `image_rect`.")

    @field_validator("mount")
    @classmethod
    def _has_six(cls, value: list[float]) -> list[float]:
        if value and (len(value) != 6 or max(map(abs, value[3:])) > math.tau or max(map(abs, value[:3])) > 15):
            raise ValueError("give x, y and z in metres, then roll, pitch and yaw in radians")
        return value

    def base_from_optical(self) -> Floats | None:
        return rigid(self.mount[:3], self.mount[3:]) @ BODY_FROM_OPTICAL if self.mount else None

    def lens(self) -> Lens | None:
        return read_camera_file(Path(self.file), self.rectified) if self.file else None


def implied_by_topic(image_topic: str) -> dict[str, bool]:
    """Return the dotted settings that follow from ROS's names for image topics."""
    return {"camera.rectified": True} if "image_rect" in image_topic else {}


@dataclass(frozen=True)
class Frame:
    """`beyond` is what a model predicts above the mask. `tag` is the caller's."""

    stamp_s: float
    frame_id: str
    mask: Pixels
    beyond: Pixels | None = None
    tag: Any = None


class Slope:
    """Tells the robot's rocking from the slope of the ground, and from an IMU that is mounted askew."""

    def __init__(self) -> None:
        self._mean: Floats | None = None
        self._at_m, self._driven_m = np.zeros(2), 0.0

    def tilt(self, up: Floats, pose: Pose2) -> Floats:
        """Take the vertical in the base frame. Return the base's rotation against the ground."""
        angles = np.array([math.atan2(up[1], up[2]), -math.asin(np.clip(up[0], -1, 1))])
        step_m = 0.0 if self._mean is None else math.dist(pose.xy, self._at_m)
        self._driven_m += step_m
        # Until it first moves, the robot is at rest on its ground. The IMU may not have spoken by the first frame.
        share = min(1.0, step_m / SLOPE_MEMORY_M) if self._driven_m > 1e-3 else 1.0
        self._mean, self._at_m = angles if self._mean is None else self._mean + share * (angles - self._mean), pose.xy
        return rigid((0, 0, 0), (*(angles - self._mean), 0))


class Feed:
    """`problem` says why the last frame gave no scene. With `newest_only`, frames that queue up are dropped."""

    def __init__(
        self,
        camera: CameraSetup,
        mapping: Mapping,
        rows: RowSettings,
        body: Body,
        where: Localisation,
        newest_only: bool,
    ) -> None:
        self._rows = rows
        self.camera, self.mapping, self.body, self.where = camera, mapping, body, where
        self.mapper = None if mapping.camera else Mapper(mapping, body, [])
        self.info: Any = None
        self.problem: str | None = None
        self.wait_s = POSE_WAIT_S
        self._lens, self._mount, self._newest_only = camera.lens(), camera.base_from_optical(), newest_only
        self._mapped_s = -math.inf
        self._frames: deque[Frame] = deque()
        self._scans: deque[Scan] = deque(maxlen=30)
        self._slope, self._jumps, self._scanned_s = Slope(), 0, math.nan

    def set_classes(self, names: Sequence[str]) -> None:
        if self.mapping.camera:
            self.mapper = Mapper(self.mapping, self.body, names, self._rows)

    def add_scan(self, message: Any) -> None:
        if self.mapping.scan and len(message.ranges):
            self._scans.append(decoding.scan_from_message(message, self.mapping.inf_is_valid))

    def add_frame(self, frame: Frame) -> None:
        if self.mapping.camera:
            self._frames.append(frame)

    def scenes(self, flush: bool = False) -> Iterator[tuple[Frame | None, Scene | None]]:
        """Yield each frame whose turn has come, with its scene if it could be mapped. `flush` ends all waiting."""
        if self.mapper and self.where.jumps != self._jumps:
            self._jumps = self.where.jumps
            self.mapper.reset()
        if self.mapper and not self.mapping.camera:
            if pose := self._fuse_scans(self.mapper, math.inf):
                self.problem = None
                yield None, self.mapper.scene(self._scanned_s, pose)
            return
        while self._frames:
            frame = self._frames[0]
            if len(self._frames) == 1 and not flush and self.where.awaits_imu(frame.stamp_s - self.camera.delay_s):
                return
            overtaken = self._newest_only and len(self._frames) > 1 and not self._lacks(self._frames[1])
            expired = flush or abs(self._frames[-1].stamp_s - frame.stamp_s) > self.wait_s or len(self._frames) > 100
            if (lack := self._lacks(frame)) and not (expired or overtaken or lack == OUT_OF_ORDER):
                return
            self._frames.popleft()
            scene = None
            if not overtaken:
                try:
                    self.problem, scene = lack, None if lack else self._map(frame)
                except InputError as error:
                    self.problem = str(error)
            yield frame, scene

    def _lacks(self, frame: Frame) -> str | None:
        where, taken_s = self.where, frame.stamp_s - self.camera.delay_s
        if 0 < self._mapped_s - frame.stamp_s < MAX_GAP_S:  # More than that is a jump of the clock.
            return OUT_OF_ORDER
        if self.mapper is None or not (self._lens or self.info):
            return f"Nothing on {'camera/camera_info' if self.mapper else 'segmentation/classes'} yet."
        if where.in_odom(where.base_frame, taken_s) is None or self.mount(frame) is None:
            return f"No pose for a frame within {self.wait_s} s. Check odom, its clock, and TF to {frame.frame_id!r}."
        newest_scan_s = self._scans[-1].stamp_s if self._scans else self._scanned_s
        if self.mapping.scan and not abs(taken_s - newest_scan_s) < SCAN_TIMEOUT_S:
            return "Nothing recent on scan, which mapping.scan asks for."
        return None

    def lens(self) -> Lens | None:
        return self._lens or (self.info and decoding.lens_from_message(self.info, self.camera.rectified))

    def mount(self, frame: Frame) -> Floats | None:
        if self._mount is not None:
            return self._mount
        name, where = decoding.frame_name(frame.frame_id), self.where
        mount = where.poses.lookup(where.base_frame or "base_link", name, frame.stamp_s - self.camera.delay_s)
        if mount is not None and not self.mapping.base_height_m:
            mount[2, 3] += where.base_height_m
        return mount

    def _map(self, frame: Frame) -> Scene:
        where, taken_s = self.where, frame.stamp_s - self.camera.delay_s
        pose, up, mount, lens = (
            where.in_odom(where.base_frame, taken_s),
            where.up(taken_s),
            self.mount(frame),
            self.lens(),
        )
        assert self.mapper and lens and pose and up is not None and mount is not None
        self._fuse_scans(self.mapper, taken_s)
        if self.mapping.scan and not abs(taken_s - self._scanned_s) < 2 * SCAN_TIMEOUT_S:
            raise InputError("TF does not join the frame of scan to odometry.")
        self._mapped_s = frame.stamp_s
        return self.mapper.update(
            frame.mask, frame.stamp_s, lens, mount, pose, self._slope.tilt(up, pose), frame.beyond
        )

    def _fuse_scans(self, mapper: Mapper, until_s: float) -> Pose2 | None:
        """Fuse the newest scan up to a time whose pose is known, and return the robot's pose at it."""
        where = self.where
        for scan in reversed(self._scans):
            odom_from_sensor = where.poses.lookup(where.odom_frame, scan.frame, scan.stamp_s)
            pose = where.in_odom(where.base_frame, scan.stamp_s)
            if scan.stamp_s <= until_s + 1e-6 and pose and odom_from_sensor is not None:
                if scan.stamp_s < self._scanned_s:
                    mapper.reset()
                while self._scans.popleft() is not scan:
                    pass
                mapper.add_scan(scan, odom_from_sensor, pose)
                self._scanned_s = scan.stamp_s
                return pose
        return None
