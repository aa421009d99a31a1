"""The robot file, and the nodes that it describes."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import Field, field_validator

from weed_bringup import graph
from weed_bringup.paths import CONFIG
from weed_console.settings import Console
from weed_core import config
from weed_core.errors import InputError
from weed_core.files import named_file
from weed_eval.stack import Stack
from weed_perception.mapping.feed import CameraSetup, implied_by_topic
from weed_perception.segmentation.model_info import LEAST_PEOPLE_SEEN
from weed_perception.segmentation.vision import Vision
from weed_treatment.settings import Valves, ValveSettings

_NAME = r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*"
_PATHS = ("model", "plant_model", "camera.file", "coverage.boundary", "treatment.log", "console.folder")
NOT_CLOSED = (
    f"The model has not been shown to see {LEAST_PEOPLE_SEEN:.0%} of real people, and a lidar tracks none. "
    "Keep people out of the area, and set area_closed."
)


class Topics(config.Config):
    """The robot's own names for the topics."""

    image: str = Field("camera/image_raw", description="Image; its /compressed is used if only that is published.")
    camera_info: str = Field("camera/camera_info", description="CameraInfo.")
    odom: str = Field("odom", description="Odometry. Its frames are taken as the odometry and base frames.")
    imu: str = Field("imu", description="Imu with an orientation, optional.")
    scan: str = Field("scan", description="LaserScan, for `mapping.scan`.")
    fix: str = Field("fix", description="NavSatFix, optional.")
    battery: str = Field("battery", description="BatteryState, optional.")
    map: str = Field("map", description="OccupancyGrid, optional.")
    tf: str = Field("/tf", description="TFMessage. A robot that keeps TF in its namespace has `tf`.")
    tf_static: str = Field("/tf_static", description="The same, for static transforms.")
    estop: str = Field("estop", description="Bool, optional.")
    teleop: str = Field("cmd_vel_teleop", description="The operator's commands, of the same type as `cmd_vel`.")
    cmd_vel: str = Field("cmd_vel", description="The commands for the base.")

    @field_validator("*")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if not re.fullmatch(_NAME, name, re.ASCII):
            raise ValueError("a topic's name has letters, digits, _ and / only")
        return name


class Robot(Stack):
    """A robot file."""

    namespace: str = Field("", pattern=f"^({_NAME})?$", description="The ROS namespace of every node.")
    topics: Topics = Topics()
    twist_stamped: bool = Field(False, description="The base takes TwistStamped instead of Twist.")
    area_closed: bool = Field(False, description="State that no person can enter the area where the robot drives.")
    camera: CameraSetup = CameraSetup()
    valves: Valves = Valves()
    console: Console = Console()


class RecorderSettings(config.Config):
    out: str = Field(description="The bag's folder.")
    robot: str = Field("{}", description="The robot's settings as JSON, for the bag.")
    stamped: bool = Field(False, description="`cmd_vel` is TwistStamped.")


def load_robot(name: str, overrides: Sequence[str] = ()) -> Robot:
    """A file that it names is looked for beside it."""
    path = named_file(name, CONFIG / "robots", ".yaml", "robot")
    if not (values := config.read_yaml(path)):  # As a failed copy leaves it. The defaults describe another robot.
        raise InputError(f"{path} is empty. Start from config/robots/small.yaml.")
    given = config.parse_overrides(overrides)
    robot = config.overridden(Robot, values, given, path)
    flat = config.flatten(robot.model_dump())
    placed = {
        key: str((Path.cwd() if key in given else path.parent) / Path(flat[key]).expanduser())
        for key in _PATHS
        if flat[key] and ("model" not in key or flat[key].lower().endswith(".onnx"))
    }
    return Robot(**config.with_dotted(robot.model_dump(), placed | implied_by_topic(robot.topics.image)))


def remappings(robot: Robot) -> dict[str, str]:
    names = {getattr(Topics(), key): name for key, name in robot.topics}
    return {ours: theirs for ours, theirs in names.items() if ours != theirs}


def refusal(robot: Robot, vision: Vision | None) -> str:
    """Return why this robot must not be armed, if it must not."""
    if robot.area_closed:
        return ""
    if vision is None or not graph.knows_obstacles(robot, vision):
        return NOT_CLOSED
    return "" if vision.segmenter.info.sees_people else NOT_CLOSED


def node_settings(robot: Robot, refused: str = "", records: bool = False) -> graph.Settings:
    drives_valves = robot.valves.driver != "own"
    settings = graph.robot_nodes(
        robot,
        robot.camera,
        robot.twist_stamped,
        refused,
        records=records,
        valves_report=drives_valves,
        needs_people=not (robot.area_closed or refused),
    )
    if drives_valves:
        wiring = {"boom": robot.boom, "valves": robot.valves}
        settings["weed_treatment", "valves"] = config.validate(ValveSettings, wiring, "The robot file")
    return settings
