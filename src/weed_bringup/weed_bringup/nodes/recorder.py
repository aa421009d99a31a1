"""Records the robot's inputs and outputs to a bag that `weed replay` reads."""

from pathlib import Path

from geometry_msgs.msg import TwistStamped
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from weed_bringup.robot import RecorderSettings
from weed_core.ros.cameras import camera_topic
from weed_core.ros.node import LATCHED, STEADY, StageNode, run
from weed_core.ros.recorder import Recorder
from weed_core.ros.topics import RECORDED


class RecorderNode(StageNode[RecorderSettings]):
    def __init__(self) -> None:
        super().__init__("recorder", RecorderSettings)
        stamped = {"cmd_vel": (TwistStamped, False)} if self.settings.stamped else {}
        self.recorder = Recorder(self, Path(self.settings.out), RECORDED | stamped)
        self.create_publisher(String, "robot_settings", LATCHED).publish(String(data=self.settings.robot))
        self.watcher = self.create_timer(1.0, self.watch_camera, clock=STEADY)
        self.create_timer(1.0, lambda: self.report(self.recorder.fault or None), clock=STEADY)
        self.report(None)

    def watch_camera(self) -> None:
        """Record the frames that the segmenter takes: the compressed ones only for want of raw ones."""
        topic, kind = camera_topic(self)
        if kind is CompressedImage:
            self.recorder.add(topic, kind, False)
            self.watcher.cancel()

    def close(self) -> None:
        self.recorder.close()


def main() -> None:
    run(RecorderNode)
