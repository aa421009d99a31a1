"""The ROS parameters of the segmenter and the mapper."""

from pydantic import Field

from weed_core.config import Config
from weed_core.robot import Body
from weed_perception.mapping.feed import CameraSetup
from weed_perception.mapping.mapper import Mapping
from weed_perception.mapping.row_guard import RowSettings
from weed_perception.segmentation.vision import Models


class SegmenterSettings(Models):
    needs_people: bool = Field(False, description="Change only to a model that has been shown to see people.")


class MapperSettings(Config):
    body: Body = Body()
    camera: CameraSetup = CameraSetup()
    mapping: Mapping = Mapping()
    rows: RowSettings = RowSettings()
