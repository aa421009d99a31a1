"""Which of a camera's topics to listen to."""

from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image


def camera_topic(node: Node, topic: str = "camera/image_raw") -> tuple[str, Any]:
    """Return its name and type. The compressed one counts only for want of raw frames, since it costs its driver."""
    raw = node.resolve_topic_name(topic).removesuffix("/compressed")
    if node.count_publishers(f"{raw}/compressed") and not node.count_publishers(raw):
        return f"{raw}/compressed", CompressedImage
    return raw, Image
