"""segmentation/mask, camera/camera_info, odom and TF → grid, people."""

from collections import deque

from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from weed_core.encodings import mask_from_image
from weed_core.errors import InputError
from weed_core.ros import messages
from weed_core.ros.localisation import Localisation
from weed_core.ros.node import LATCHED, NEWEST, NEWEST_SENSOR, StageNode, run
from weed_msgs.msg import Classes, People
from weed_perception.mapper import Mapper
from weed_perception.settings import MapperSettings

POSE_WAIT_S = 0.3


class MapperNode(StageNode[MapperSettings]):
    def __init__(self) -> None:
        super().__init__("mapper", MapperSettings)
        self.mapper: Mapper | None = None
        self.info: CameraInfo | None = None
        self.waiting: deque[Image] = deque(maxlen=30)
        self.people = self.create_publisher(People, "people", 5)
        self.grids = self.create_publisher(OccupancyGrid, "grid", LATCHED)
        self.localisation = Localisation(self, self.process)
        self.create_subscription(Classes, "segmentation/classes", self.on_classes, LATCHED)
        self.create_subscription(CameraInfo, "camera/camera_info", self.on_info, NEWEST_SENSOR)
        self.create_subscription(Image, "segmentation/mask", self.on_mask, NEWEST)

    def on_classes(self, message: Classes) -> None:
        self.mapper = Mapper(self.settings.mapping, self.settings.body, message.names)

    def on_info(self, message: CameraInfo) -> None:
        self.info = message

    def on_mask(self, message: Image) -> None:
        self.waiting.append(message)
        stamp_s = messages.seconds(message.header.stamp)
        while abs(stamp_s - messages.seconds(self.waiting[0].header.stamp)) > POSE_WAIT_S:
            frame = self.waiting.popleft().header.frame_id
            self.report(f"No pose for a frame within {POSE_WAIT_S} s. Check odom, its clock, and TF to {frame!r}.")
        self.process()

    def process(self) -> None:
        """Map the newest waiting mask whose pose has arrived, and drop those before it."""
        where = self.localisation
        for message in reversed(self.waiting):
            stamp_s = messages.seconds(message.header.stamp)
            pose = where.in_odom(where.base_frame, stamp_s)
            mount = where.poses.lookup(where.base_frame, message.header.frame_id, stamp_s)
            if pose is not None and mount is not None:
                break
        else:
            return
        while self.waiting.popleft() is not message:
            pass
        if self.mapper is None or self.info is None:
            self.report(f"Nothing on {'camera/camera_info' if self.mapper else 'segmentation/classes'} yet.")
            return
        try:
            lens = messages.lens_from_message(self.info)
            grid, people = self.mapper.update(mask_from_image(message), stamp_s, lens, mount, pose)
        except InputError as error:
            self.report(str(error))
            return
        header = Header(stamp=message.header.stamp, frame_id=where.odom_frame)
        self.people.publish(messages.people_to_message(people, header))
        self.grids.publish(messages.grid_to_message(grid, header))
        self.report(None)


def main() -> None:
    run(MapperNode)
