"""A replay as a video, and as a bag that Foxglove and RViz open."""

from pathlib import Path
from typing import Any

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from weed_core import images
from weed_core.geometry import Floats, Pose2
from weed_core.images import Pixels
from weed_eval.replay.chain import Step


class VideoFile:
    def __init__(self, path: Path) -> None:
        import av

        self._file, self._frame = av.open(str(path.absolute()), "w"), av.VideoFrame.from_ndarray
        self._stream: Any = None

    def add(self, picture: Pixels) -> None:
        if self._stream is None:
            self._stream = self._file.add_stream("h264", 10, {"preset": "veryfast"})
            self._stream.height, self._stream.width = (side // 2 * 2 for side in picture.shape[:2])
        self._file.mux(self._stream.encode(self._frame(picture, "rgb24")))

    def close(self) -> None:
        if self._stream:
            self._file.mux(self._stream.encode())
        self._file.close()


class BagFile:
    def __init__(self, path: Path, colours: Pixels) -> None:
        self._store, self._colours = get_typestore(Stores.ROS2_HUMBLE), colours
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._writer.open()
        self._connections: dict[str, Any] = {}

    def _make(self, name: str, *fields: Any) -> Any:
        return self._store.types[name.replace("/", "/msg/")](*fields)

    def _pose(self, pose: Pose2, kind: str = "Pose", point: str = "Point") -> Any:
        turn = self._make("geometry_msgs/Quaternion", 0.0, 0.0, np.sin(pose.yaw / 2), np.cos(pose.yaw / 2))
        return self._make(f"geometry_msgs/{kind}", self._make(f"geometry_msgs/{point}", pose.x, pose.y, 0.0), turn)

    def _path(self, header: Any, points: Floats) -> Any:
        poses = [self._make("geometry_msgs/PoseStamped", header, self._pose(Pose2.at(point))) for point in points[::3]]
        return self._make("nav_msgs/Path", header, poses)

    def add(self, step: Step) -> None:
        time_ns = max(0, round(step.stamp_s * 1e9))
        stamp = self._make("builtin_interfaces/Time", *divmod(time_ns, 10**9))
        camera, odom = (self._make("std_msgs/Header", stamp, frame) for frame in (step.frame_id, "odom"))
        jpeg = np.frombuffer(images.encode_image(images.overlay(step.rgb, step.mask, self._colours), ".jpg"), np.uint8)
        height, width = step.mask.shape
        messages = {
            "/segmentation/mask": self._make(
                "sensor_msgs/Image", camera, height, width, "mono8", 0, width, step.mask.ravel()
            ),
            "/segmentation/overlay/compressed": self._make("sensor_msgs/CompressedImage", camera, "jpeg", jpeg),
        }
        if step.scene:
            grid, moved = step.scene.grid, self._pose(step.pose, "Transform", "Vector3")
            info = self._make(
                "nav_msgs/MapMetaData", stamp, grid.resolution_m, *grid.cells.shape[::-1], self._pose(grid.origin)
            )
            messages |= {
                "/grid": self._make("nav_msgs/OccupancyGrid", odom, info, grid.cells.ravel()),
                "/plan": self._path(odom, step.plan),
                "/local_plan": self._path(odom, step.track),
                "/tf": self._make(
                    "tf2_msgs/TFMessage", [self._make("geometry_msgs/TransformStamped", odom, "base_link", moved)]
                ),
            }
        for topic, message in messages.items():
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(
                    topic, message.__msgtype__, typestore=self._store
                )
            self._writer.write(
                self._connections[topic], time_ns, self._store.serialize_cdr(message, message.__msgtype__)
            )

    def close(self) -> None:
        self._writer.close()
