"""camera/image_raw, or its /compressed → segmentation/mask, segmentation/classes, segmentation/overlay."""

import time

from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image

from weed_core import images
from weed_core.causes import Cause, Reason
from weed_core.encodings import rgb_from_image
from weed_core.errors import InputError
from weed_core.ros.messages import image_to_message
from weed_core.ros.node import LATCHED, NEWEST_SENSOR, STEADY, StageNode, run
from weed_msgs.msg import Classes
from weed_msgs.srv import ChooseModel
from weed_perception.segmentation.frame_check import FrameCheck
from weed_perception.segmentation.vision import Vision
from weed_perception.settings import SegmenterSettings

SILENCE_S = 2.0


class SegmenterNode(StageNode[SegmenterSettings]):
    def __init__(self) -> None:
        super().__init__("segmenter", SegmenterSettings)
        self.classes = self.create_publisher(Classes, "segmentation/classes", LATCHED)
        self.use(Vision(self.settings), self.settings.model)
        self.check = FrameCheck()
        self.heard_s = time.monotonic()
        self.masks = self.create_publisher(Image, "segmentation/mask", 5)
        self.beyond = self.create_publisher(Image, "segmentation/beyond", 5)
        self.overlays = self.create_publisher(Image, "segmentation/overlay", 1)
        # A queue of one: frames that arrive during inference replace each other.
        self.frames = self.create_subscription(Image, "camera/image_raw", self.on_image, NEWEST_SENSOR)
        self.compressed: Subscription | None = None
        self.create_timer(0.25, self.watch_camera, clock=STEADY)
        self.create_service(ChooseModel, "choose_model", self.on_choose_model)

    def use(self, vision: Vision, name: str) -> None:
        segmenter = vision.segmenter
        self.vision = vision
        self.colours = images.palette(vision.classes)
        self.note("model", str(segmenter.path))
        self.note("provider", segmenter.provider)
        if segmenter.provider != "cpu":
            self.note("placement", segmenter.placement())
        self.announce("chosen", name)
        self.get_logger().info(f"{segmenter.path} runs on {segmenter.provider}.")
        self.classes.publish(Classes(names=vision.classes))

    def on_choose_model(self, request: ChooseModel.Request, response: ChooseModel.Response) -> ChooseModel.Response:
        try:
            vision = Vision(self.settings.model_copy(update={"model": request.model}))
            if vision.classes != self.vision.classes:
                raise InputError(f"That model's classes are {', '.join(vision.classes)}, and not the robot's.")
            if self.settings.needs_people and not vision.segmenter.info.sees_people:
                raise InputError("That model has not been shown to see people, and the area is not closed.")
        except InputError as error:
            response.message = str(error)
            return response
        self.use(vision, request.model)
        response.success = True
        return response

    def on_image(self, message: Image | CompressedImage) -> None:
        self.heard_s = time.monotonic()
        try:
            rgb = rgb_from_image(message)
        except InputError as error:
            self.report(Reason(Cause.CAMERA, str(error)))
            return
        fault = self.check.fault(rgb)
        self.report(Reason(Cause.CAMERA, fault) if fault else None)
        if fault:
            return  # With no mask, safety stops the robot.
        mask, beyond = self.vision(rgb)
        if beyond is not None:
            self.beyond.publish(image_to_message(beyond, message.header))
        self.masks.publish(image_to_message(mask, message.header))
        if self.overlays.get_subscription_count():
            self.overlays.publish(image_to_message(images.overlay(rgb, mask, self.colours), message.header))

    def watch_camera(self) -> None:
        topic, silent_s = self.frames.topic_name, time.monotonic() - self.heard_s
        # Only for want of raw frames, since a subscriber makes image_transport spend time on compressing.
        if silent_s > 0.5 and not (self.compressed or self.count_publishers(topic)):
            self.compressed = self.create_subscription(
                CompressedImage, f"{topic}/compressed", self.on_image, NEWEST_SENSOR
            )
        elif self.compressed and self.count_publishers(topic):
            self.destroy_subscription(self.compressed)
            self.compressed = None
        if silent_s < SILENCE_S:
            return
        if self.count_publishers(topic) or self.count_publishers(f"{topic}/compressed"):
            cause = "it has a publisher, so the camera has stalled or the network drops large messages"
        else:
            cause = "nothing publishes it. Start the camera driver, or remap camera/image_raw"
        self.report(Reason(Cause.CAMERA, f"No frame on {topic} for {SILENCE_S:g} s: {cause}."))


def main() -> None:
    run(SegmenterNode)
