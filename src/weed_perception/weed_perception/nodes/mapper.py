"""segmentation/mask, camera/camera_info, scan, odom, imu and TF → grid, people, rows, plants, crops."""

from typing import Any

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, Image, LaserScan
from std_srvs.srv import Trigger

from weed_core import decoding
from weed_core.encodings import mask_from_image
from weed_core.errors import InputError
from weed_core.ros import localisation, messages
from weed_core.ros.node import LATCHED, NEWEST, NEWEST_SENSOR, StageNode, run
from weed_msgs.msg import Classes, People, Plants, Rows
from weed_perception.mapping.feed import Feed, Frame
from weed_perception.settings import MapperSettings

BLIND = "The model knows no obstacles, so it never calls ground free. Run it as plant_model, or turn on mapping.scan."


class MapperNode(StageNode[MapperSettings]):
    def __init__(self) -> None:
        super().__init__("mapper", MapperSettings)
        settings, self.where = self.settings, localisation.follow(self, self.process, imu=True)
        self.feed = Feed(settings.camera, settings.mapping, settings.rows, settings.body, self.where, newest_only=True)
        self.beyond: Image | None = None
        self.people = self.create_publisher(People, "people", 5)
        self.rows = self.create_publisher(Rows, "rows", 5)
        self.grids = self.create_publisher(OccupancyGrid, "grid", LATCHED)
        if settings.mapping.plants:
            self.plants = self.create_publisher(Plants, "plants", 5)
            self.crops = self.create_publisher(OccupancyGrid, "crops", NEWEST)
        if settings.mapping.scan:
            self.create_subscription(LaserScan, "scan", self.on_scan, NEWEST_SENSOR)
        self.create_subscription(Classes, "segmentation/classes", self.on_classes, LATCHED)
        self.create_subscription(CameraInfo, "camera/camera_info", self.on_info, NEWEST_SENSOR)
        self.create_subscription(Image, "segmentation/beyond", lambda message: setattr(self, "beyond", message), NEWEST)
        self.create_subscription(Image, "segmentation/mask", self.on_mask, NEWEST)
        self.create_service(Trigger, "clear_grid", self.on_clear)

    def on_classes(self, message: Classes) -> None:
        self.feed.set_classes(message.names)
        self.process()

    def on_info(self, message: CameraInfo) -> None:
        self.feed.info = message
        self.process()

    def on_scan(self, message: LaserScan) -> None:
        self.feed.add_scan(message)
        self.process()

    def on_mask(self, message: Image) -> None:
        header, beyond = message.header, self.beyond if self.beyond and self.beyond.header == message.header else None
        try:
            masks = mask_from_image(message), beyond and mask_from_image(beyond)
        except InputError as error:
            self.report(str(error))
            return
        self.feed.add_frame(Frame(decoding.seconds(header.stamp), header.frame_id, *masks, tag=header.stamp))
        self.process()

    def on_clear(self, _: Any, response: Trigger.Response) -> Trigger.Response:
        if self.feed.mapper:
            self.feed.mapper.forget_obstacles()
        response.success = True
        return response

    def process(self) -> None:
        for frame, scene in self.feed.scenes():
            blind = self.feed.mapper and not (self.feed.mapper.sees_obstacles or self.settings.mapping.scan)
            self.report(self.feed.problem or (BLIND if blind else None))
            if scene:
                header = messages.header(scene.grid.stamp_s, self.where.odom_frame)
                header.stamp = frame.tag if frame else header.stamp  # Seconds as a float lose the last digits.
                self.people.publish(messages.people_to_message(scene.people, header))
                if scene.mode:
                    self.note("mode", scene.mode.value)
                    self.note("mode_meaning", scene.mode.meaning)
                    self.rows.publish(messages.rows_to_message(scene.rows, scene.rows_px, scene.mode, header))
                if self.settings.mapping.plants and scene.crops:
                    self.crops.publish(messages.grid_to_message(scene.crops, header))
                    self.plants.publish(messages.plants_to_message(scene.plants, scene.view_m, header))
                self.grids.publish(messages.grid_to_message(scene.grid, header))


def main() -> None:
    run(MapperNode)
