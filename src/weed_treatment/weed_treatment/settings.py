"""The settings of spot treatment, which are also the ROS parameters of the weeder and of the valve driver."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from weed_core.config import Config
from weed_core.jobs import JobDetails
from weed_core.robot import Body


class Boom(Config):
    """A row of nozzles across the robot, each of which wets a strip as wide as their spacing."""

    nozzles: int = Field(0, ge=0, le=1000, description="How many there are. With 0, weeds are mapped and not treated.")
    spacing_m: float = Field(0.05, ge=0.01, le=1, description="Between nozzles.")
    forward_m: float = Field(0.0, ge=-10, le=10, description="Position ahead of the base frame.")
    valve_lag_s: float = Field(0.1, ge=0, le=1, description="From a valve's command until the spray lands, or ends.")
    tank_l: float = Field(0.0, ge=0, le=100_000, description="What a full tank holds. With 0, its level is not kept.")

    @property
    def width_m(self) -> float:
        return self.nozzles * self.spacing_m


class Hoe(Config):
    """A bar of blades that run between the rows, and that can be shifted sideways and lifted."""

    blades: int = Field(0, ge=0, le=100, description="How many there are. With 0, there is no hoe.")
    spacing_m: float = Field(0.75, ge=0.1, le=3, description="Between blades, as between the rows.")
    blade_width_m: float = Field(0.3, gt=0, le=3, description="What one blade cuts. Only a simulation reads it.")
    forward_m: float = Field(0.0, ge=-10, le=10, description="Position ahead of the base frame.")
    max_shift_m: float = Field(0.15, ge=0, le=1, description="How far it can be shifted to either side.")
    lag_s: float = Field(0.2, ge=0, le=2, description="From a command until the bar has followed it.")


class HoeSettings(Config):
    hoe: Hoe = Hoe()


class Valves(Config):
    """How the valves are wired."""

    driver: Literal["own", "gpio", "serial"] = Field(
        "own", description="`gpio`, `serial`, or your `own` node that listens to `nozzles`."
    )
    device: str = Field("", description="The GPIO chip or the serial port, such as /dev/gpiochip0 or /dev/ttyACM0.")
    lines: list[Annotated[int, Field(ge=0)]] = Field(
        [], description="`gpio`: the chip's line for each nozzle, from the right end of the boom."
    )
    active_low: bool = Field(False, description="`gpio`: a low level opens a valve.")
    baud: int = Field(115_200, ge=9600, le=4_000_000, description="`serial`: the port's speed.")


class Treatment(Config):
    """What is sprayed, and where it is recorded."""

    log: str = Field("", description="The field log, an SQLite file. The same file resumes a job.")
    resume_within_h: float = Field(72.0, ge=0.1, le=10_000, description="After a longer break, a new job begins.")
    trust_model: bool = Field(
        False, description="State that the model knows this crop, or that there is none. `stripes` implies it."
    )
    margin_m: float = Field(0.04, ge=0, le=0.5, description="Spray this far before and after a weed.")
    crop_buffer_m: float = Field(0.015, ge=0, le=0.1, description="Keep the spray this far from any crop.")
    min_sightings: int = Field(2, ge=1, le=100, description="Frames that must show a weed.")
    min_confidence: float = Field(0.15, ge=0, le=1, description="The same, as a share of those that had it in view.")


class WeederSettings(Config):
    body: Body = Body()
    boom: Boom = Boom()
    treatment: Treatment = Treatment()
    job: JobDetails = JobDetails()
    boundary: str = Field("", description="A file with the field that the spray stays in.")
    valves_report: bool = Field(False, description="A driver says on `valves` what they did. Stop while it is silent.")


class ValveSettings(Config):
    boom: Boom = Boom()
    valves: Valves = Valves()

    @model_validator(mode="after")
    def _is_wired(self) -> Self:
        lines = self.valves.lines
        if not (self.valves.device and self.boom.nozzles):
            raise ValueError("a valve driver needs valves.device and boom.nozzles")
        if self.valves.driver == "gpio" and not len(lines) == len(set(lines)) == self.boom.nozzles:
            raise ValueError(f"valves.lines needs a line of its own for each of the {self.boom.nozzles} nozzles")
        return self
