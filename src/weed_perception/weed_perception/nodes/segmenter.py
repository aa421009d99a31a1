"""camera/image_raw → segmentation/mask, segmentation/classes, segmentation/overlay."""

import time

from sensor_msgs.msg import Image

from weed_core import images
from weed_core.encodings import rgb_from_image
from weed_core.errors import InputError
from weed_core.ros.messages import image_to_message
from weed_core.ros.node import LATCHED, NEWEST_SENSOR, STEADY, StageNode, run
from weed_msgs.msg import Classes
from weed_perception.frame_check import FrameCheck
from weed_perception.segmenter import Segmenter
from weed_perception.settings import SegmenterSettings

SILENCE_S = 2.0


class SegmenterNode(StageNode[SegmenterSettings]):
    def __init__(self) -> None:
        super().__init__("segmenter", SegmenterSettings)
        self.segmenter = Segmenter(self.settings.model, self.settings.threads)
        self.colours = images.palette(self.segmenter.classes)
        self.check = FrameCheck()
        self.heard_s = time.monotonic()
        self.masks = self.create_publisher(Image, "segmentation/mask", 5)
        self.overlays = self.create_publisher(Image, "segmentation/overlay", 1)
        self.create_publisher(Classes, "segmentation/classes", LATCHED).publish(Classes(names=self.segmenter.classes))
        # A queue of one: frames that arrive during inference replace each other.
        self.frames = self.create_subscription(Image, "camera/image_raw", self.on_image, NEWEST_SENSOR)
        self.create_timer(0.25, self.watch_camera, clock=STEADY)

    def on_image(self, message: Image) -> None:
        self.heard_s = time.monotonic()
        try:
            rgb = rgb_from_image(message)
        except InputError as error:
            self.report(str(error))
            return
        fault = self.check.fault(rgb)
        self.report(fault)
        if fault:
            return  # With no mask, safety stops the robot.
        mask = self.segmenter(rgb)
        self.masks.publish(image_to_message(mask, message.header))
        if self.overlays.get_subscription_count():
            self.overlays.publish(image_to_message(images.overlay(rgb, mask, self.colours), message.header))

    def watch_camera(self) -> None:
        if time.monotonic() - self.heard_s < SILENCE_S:
            return
        topic = self.frames.topic_name
        if self.count_publishers(topic):
            cause = "it has a publisher, so the camera has stalled or the network drops large messages"
        elif self.count_publishers(f"{topic}/compressed"):
            cause = f"only {topic}/compressed is published. Republish it as raw with image_transport"
        else:
            cause = "nothing publishes it. Start the camera driver, or remap camera/image_raw"
        self.report(f"No frame on {topic} for {SILENCE_S:g} s: {cause}.")


def main() -> None:
    run(SegmenterNode)
