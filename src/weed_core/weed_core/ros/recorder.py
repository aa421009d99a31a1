"""Records topics to a rosbag2 folder in MCAP format, byte for byte as they were published."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from ament_index_python import get_package_share_directory
from mcap.writer import Writer
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from weed_core.ros.node import SENSOR

BAG_FILE = "bag_0.mcap"
_NESTED_TYPE = re.compile(r"^\s*(?:(\w+)/)?([A-Z]\w*)\S*\s+\w", re.MULTILINE)
_FOREVER = {"sec": 9223372036, "nsec": 854775807}


def _type_name(message_type: Any) -> str:
    return f"{message_type.__module__.partition('.')[0]}/msg/{message_type.__name__}"


def _definition(type_name: str) -> str:
    """Return a type's .msg text, followed by that of every type that it uses."""
    names = [type_name.replace("/msg/", "/")]
    texts: list[str] = []
    for name in names:
        package, stem = name.split("/")
        text = Path(get_package_share_directory(package), "msg", f"{stem}.msg").read_text(encoding="utf-8")
        texts.append(f"{'=' * 80}\nMSG: {name}\n{text}" if texts else text)
        names += dict.fromkeys(
            used for owner, other in _NESTED_TYPE.findall(text) if (used := f"{owner or package}/{other}") not in names
        )
    return "\n".join(texts)


def _offered_qos(latched: bool) -> str:
    """The profile from which `ros2 bag play` publishes, in the numeric form that every distribution read."""
    profile = {"history": 1, "depth": 10, "reliability": 1, "durability": 1 if latched else 2, "liveliness": 1}
    durations = {key: dict(_FOREVER) for key in ("deadline", "lifespan", "liveliness_lease_duration")}
    return yaml.safe_dump([{**profile, **durations, "avoid_ros_namespace_conventions": False}])


class Recorder:
    """Subscribes `node` to `topics`, a mapping of name to (type, whether it is latched). Times are the node's."""

    def __init__(self, node: Node, folder: Path, topics: Mapping[str, tuple[Any, bool]]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._node, self._folder = node, folder
        self._file = (folder / BAG_FILE).open("wb")
        self._writer = Writer(self._file, enable_crcs=False)
        self._writer.start(profile="ros2")
        self._topics: list[dict[str, Any]] = []
        self.fault = ""
        self.is_paused = False  # Then only latched topics are written.
        self._times_ns: list[int] = []  # The first and the last.
        for name, (message_type, latched) in topics.items():
            self.add(name, message_type, latched)

    def add(self, name: str, message_type: Any, latched: bool) -> None:
        topic, type_name, qos = self._node.resolve_topic_name(name), _type_name(message_type), _offered_qos(latched)
        schema = self._writer.register_schema(type_name, "ros2msg", _definition(type_name).encode())
        channel = self._writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": qos})
        about = {"name": topic, "type": type_name, "serialization_format": "cdr", "offered_qos_profiles": qos}
        self._topics.append({"topic_metadata": about, "message_count": 0})
        profile = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL) if latched else SENSOR
        self._node.create_subscription(
            message_type, name, partial(self._write, channel, self._topics[-1], latched), profile, raw=True
        )

    def _write(self, channel: int, topic: dict[str, Any], latched: bool, data: bytes) -> None:
        now_ns = self._node.get_clock().now().nanoseconds
        if self.fault or (self.is_paused and not latched):
            return
        try:
            self._writer.add_message(channel, now_ns, data, now_ns)
        except OSError as error:
            self.fault = f"The recorder has stopped, because {self._folder} cannot be written: {error}."
            return
        self._times_ns[1:] = [now_ns]
        topic["message_count"] += 1

    def close(self) -> None:
        if self.fault:  # What was written can be read without an index.
            return
        self._writer.finish()
        self._file.close()
        first, last = min(self._times_ns, default=0), max(self._times_ns, default=0)

        def span() -> dict[str, Any]:
            count = sum(topic["message_count"] for topic in self._topics)
            times = {"starting_time": {"nanoseconds_since_epoch": first}, "duration": {"nanoseconds": last - first}}
            return {**times, "message_count": count}

        information = {
            "version": 5,
            "storage_identifier": "mcap",
            **span(),
            "topics_with_message_count": self._topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [BAG_FILE],
            "files": [{"path": BAG_FILE, **span()}],
        }
        (self._folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": information}))
