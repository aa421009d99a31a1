"""Why the robot stands or its nozzles are shut. Programs go by the cause; the text is for people."""

from enum import StrEnum, auto
from typing import NamedTuple


class Cause(StrEnum):
    # The operator's choices.
    DISARMED = auto()
    ESTOP = auto()
    PAUSED = auto()
    JOYSTICK = auto()
    DRY_RUN = auto()
    AREA_OPEN = auto()
    # What is in the way.
    PERSON = auto()
    OBSTACLE = auto()
    CROP = auto()
    UNSEEN_GROUND = auto()
    NO_WAY = auto()
    NO_ROWS = auto()
    NO_HEADLAND = auto()
    BAD_GOAL = auto()
    # What has run out.
    TANK = auto()
    BATTERY = auto()
    DISK = auto()
    # What does not work.
    CAMERA = auto()
    POSITION = auto()
    ODOMETRY = auto()
    VALVES = auto()
    SILENCE = auto()
    LATE = auto()
    TOOL = auto()  # The weeder has asked for a stop, and names its own cause.
    FAULT = auto()


class Reason(NamedTuple):
    cause: Cause
    text: str
