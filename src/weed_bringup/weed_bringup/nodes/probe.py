"""Listens to a live robot, for the doctor and for calibration. It publishes nothing."""

import contextlib
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TwistStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy

from weed_bringup.doctor import Heard, Stream
from weed_bringup.robot import Robot, remappings
from weed_core import decoding
from weed_core.console import console
from weed_core.errors import InputError
from weed_core.ros import localisation
from weed_core.ros.cameras import camera_topic
from weed_core.ros.node import SENSOR
from weed_core.ros.recorder import Recorder
from weed_core.ros.topics import RECORDED

DISCOVERY_S = 4.0  # DDS repeats a lost announcement after 3 s.
_WATCHED = {
    "image": "camera/image_raw",
    "camera_info": "camera/camera_info",
    "odom": "odom",
    "scan": "scan",
    "fix": "fix",
}


@contextlib.contextmanager
def listener(namespace: str = "", rules: tuple[str, ...] = ()) -> Iterator[tuple[Node, Any]]:
    """Yield a node that has had time to discover the others, and a function that spins it for some seconds."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context)
    options = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
    node = rclpy.create_node("probe", namespace=namespace, context=context, cli_args=options, enable_rosout=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def spin(seconds: float) -> None:
        end_s = time.monotonic() + seconds
        with console.status(f"Listening for {seconds:g} s"):
            while time.monotonic() < end_s:
                executor.spin_once(0.05)

    try:
        spin(DISCOVERY_S)
        yield node, spin
    finally:
        node.destroy_node()
        context.shutdown()


def capture(image: str, odom: str, folder: Path, seconds: float) -> None:
    """Record the camera and the odometry into a bag."""
    with listener() as (node, spin):
        if not node.count_publishers(camera_topic(node, image)[0]):
            spin(2 * DISCOVERY_S)
        topic, kind = camera_topic(node, image)
        if not node.count_publishers(topic):
            raise InputError(f"Nothing publishes {topic}. Start the camera driver, and check ROS_DOMAIN_ID.")
        recorder = Recorder(node, folder, {topic: (kind, False), odom: RECORDED["odom"]})
        spin(seconds)
        recorder.close()


def listen(robot: Robot, seconds: float) -> Heard:
    with listener(robot.namespace, tuple(f"{ours}:={theirs}" for ours, theirs in remappings(robot).items())) as (
        node,
        spin,
    ):
        node.set_parameters([Parameter("use_sim_time", value=bool(node.count_publishers("/clock")))])
        heard = Heard(localisation.follow(node), {name: kinds[0] for name, kinds in node.get_topic_names_and_types()})

        def on_message(stream: Stream, message: Any) -> None:
            stream.newest, stamp_s = message, decoding.seconds(message.header.stamp)
            now_s = node.get_clock().now().nanoseconds * 1e-9
            if now_s and (stamp_s or stream is not heard.streams["command"]):  # A watchdog's stop answers no frame.
                stream.times_s.append((now_s, stamp_s))

        def on_diagnostics(message: DiagnosticArray) -> None:
            for status in message.status:
                if status.name.rpartition("/")[0] == node.get_namespace().rstrip("/"):
                    heard.nodes[status.name.rpartition("/")[2]] = {item.key: item.value for item in status.values} | {
                        "state": status.message
                    }

        watched = {role: (topic, RECORDED[topic][0]) for role, topic in _WATCHED.items()}
        for role, (topic, kind) in (
            watched | {"image": camera_topic(node, _WATCHED["image"]), "command": ("cmd_vel_applied", TwistStamped)}
        ).items():
            name, ours = node.resolve_topic_name(topic), f"/msg/{kind.__name__}"
            offers = [offer for offer in node.get_publishers_info_by_topic(name) if offer.topic_type.endswith(ours)]
            stream = heard.streams[role] = Stream(name, kind.__name__, len(offers))
            stream.reliable = all(offer.qos_profile.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
            node.create_subscription(kind, name, partial(on_message, stream), SENSOR)
        node.create_subscription(DiagnosticArray, "/diagnostics", on_diagnostics, 20)
        spin(seconds)
        wheels = node.resolve_topic_name("cmd_vel")
        heard.bases = [
            info.topic_type
            for info in node.get_subscriptions_info_by_topic(wheels)
            if not info.node_name.endswith("recorder")
        ]
        heard.drivers = [info.node_name for info in node.get_publishers_info_by_topic(wheels)]
    return heard
