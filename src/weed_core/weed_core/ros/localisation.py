"""Where the robot was at a given stamp, from `odom`, /tf and /tf_static."""

from collections.abc import Callable

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from weed_core.geometry import Pose2
from weed_core.poses import PoseBuffer
from weed_core.robot import STOP
from weed_core.ros import messages
from weed_core.ros.node import SENSOR

TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Localisation:
    """The odometry message names the odometry and base frames. `on_update` runs after every new transform."""

    def __init__(self, node: Node, on_update: Callable[[], None]) -> None:
        self.poses = PoseBuffer()
        self.odom_frame = self.base_frame = ""
        self.velocity = STOP
        self._on_update = on_update
        node.create_subscription(Odometry, "odom", self._on_odometry, SENSOR)
        node.create_subscription(TFMessage, "/tf", lambda message: self._on_tf(message, False), SENSOR)
        node.create_subscription(TFMessage, "/tf_static", lambda message: self._on_tf(message, True), TF_STATIC)

    def in_odom(self, frame: str, stamp_s: float | None) -> Pose2 | None:
        """Return the pose of `frame` in the odometry frame at a stamp (without one, the newest), if it is known."""
        transform = self.poses.lookup(self.odom_frame, frame, stamp_s) if self.odom_frame else None
        return None if transform is None else Pose2.from_transform(transform)

    def _on_odometry(self, message: Odometry) -> None:
        self.odom_frame, self.base_frame = message.header.frame_id or "odom", message.child_frame_id or "base_link"
        self.velocity = messages.velocity_from_message(message.twist.twist)
        transform = messages.transform_from_message(message.pose.pose)
        self.poses.add(self.odom_frame, self.base_frame, transform, messages.seconds(message.header.stamp))
        self._on_update()

    def _on_tf(self, message: TFMessage, static: bool) -> None:
        for item in message.transforms:
            if item.child_frame_id != self.base_frame:  # Two sources for the base's pose would make it jitter.
                stamp_s = None if static else messages.seconds(item.header.stamp)
                transform = messages.transform_from_message(item.transform)
                self.poses.add(item.header.frame_id, item.child_frame_id, transform, stamp_s)
        self._on_update()
