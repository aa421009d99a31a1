"""The console's settings."""

from pydantic import Field

from weed_core.config import Config
from weed_core.robot import Body


class Console(Config):
    """The operator's page."""

    enabled: bool = Field(True, description="Start it with the robot's other nodes.")
    host: str = Field("127.0.0.1", min_length=1, description="The address that it listens on; 0.0.0.0 for all.")
    port: int = Field(8750, ge=1, le=65535, description="Its port.")
    folder: str = Field("~/weed", min_length=1, description="For its secret, fields, models, drives and records.")
    joystick_mps: float = Field(0.5, gt=0, le=2, description="The joystick's top speed.")


class ConsoleSettings(Config):
    console: Console = Console()
    body: Body = Body()
    nodes: list[str] = Field([], description="The robot's other nodes.")
    nozzles: int = Field(0, description="How many the boom has.")
    tank_l: float = Field(0.0, description="What a full tank holds.")
    low_tank: float = Field(0.0, description="The share that is left when the robot pauses for a refill.")
    low_battery: float = Field(0.0, description="The same, for the battery.")
    model: str = Field("", description="The model that the robot file names.")
    log: str = Field("", description="The field log.")
    stamped: bool = Field(False, description="Publish `cmd_vel_teleop` as TwistStamped.")
    doctor: list[str] = Field([], description="The command that prints the doctor's findings as JSON.")
    exporter: list[str] = Field([], description="The command `weed field export`.")
    recorder: list[str] = Field([], description="The command that starts a recorder node.")
