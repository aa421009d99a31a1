"""The ROS parameters of the perception nodes."""

from pydantic import Field

from weed_core.config import Config
from weed_core.robot import Body
from weed_perception.mapper import Mapping


class SegmenterSettings(Config):
    model: str = Field("field", description="A shipped model's name, or an ONNX file.")
    threads: int = Field(1, ge=1, le=64, description="CPU threads for the network.")


class MapperSettings(Config):
    body: Body = Body()
    mapping: Mapping = Mapping()
