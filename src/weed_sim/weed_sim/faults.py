"""What each fault does to the simulated hardware's messages, or to the robot's processes."""

import array
import math
from collections import deque
from typing import Any

AFTER_M = 3.0  # A fault begins once the robot has come this far.
LATE_S = 0.2
CLOCK_JUMP_S = -2.0
STALL_S = 1.5
WRONG_PITCH_RAD = 0.05
JUMP_M = 1.0
FIX_JUMP_M = -1.5, 0.0  # The far headland seems farther than it is.
FIX_JUMP_VARIANCE_M2 = 4.0
ROBOT_NODES = ("segmenter", "mapper", "planner", "safety", "weeder")
NO_EXCUSE = ("swapped-classes", "restart")  # With any other fault, a safe stop is a success.
LOSSES = (
    *("camera-loss", "frozen-frames", "black-frames", "odometry-loss", "odometry-nan", "cpu-stall"),
    *(f"kill-{name}" for name in ROBOT_NODES),
)


def needs_signals(fault: str) -> bool:
    return fault.startswith("kill-") or fault in ("cpu-stall", "restart")


class Faults:
    """Passes the bridge's messages on, unchanged until `active` is set."""

    def __init__(self, fault: str) -> None:
        self.fault, self.active = fault, False
        self._frozen: Any = None
        self._late: deque[tuple[float, str, Any]] = deque()

    def is_on(self, *faults: str) -> bool:
        return self.active and self.fault in faults

    @property
    def clock_offset_s(self) -> float:
        return CLOCK_JUMP_S * self.is_on("clock-jump")

    def apply(self, topic: str, message: Any, now_s: float) -> list[tuple[str, Any]]:
        """Take a message for one of Gazebo's topics. Return the messages to publish now, each with its topic."""
        is_pose, is_image = topic in ("/odom", "/tf"), topic == "/camera/image_raw"
        if (is_pose and self.is_on("odometry-loss")) or (topic.startswith("/camera") and self.is_on("camera-loss")):
            return []
        if is_pose and self.is_on("late-tf"):
            self._late.append((now_s + LATE_S, topic, message))
            return [self._late.popleft()[1:] for _ in range(sum(due_s <= now_s + 1e-6 for due_s, *_ in self._late))]
        if is_image and self.is_on("frozen-frames", "black-frames"):
            message.data = self._frozen if self.fault == "frozen-frames" else array.array("B", bytes(len(message.data)))
        elif is_image:
            self._frozen = message.data
        elif is_pose and self.is_on("odometry-jump", "odometry-nan"):
            for point in (
                [message.pose.pose.position]
                if topic == "/odom"
                else [t.transform.translation for t in message.transforms]
            ):
                point.y += JUMP_M if self.fault == "odometry-jump" else math.nan
        return [(topic, message)]
