"""The settings of a simulated mission, and the simulated hardware."""

import math
from typing import Literal

from pydantic import Field

from weed_core.camera import Lens
from weed_core.config import Config
from weed_core.geometry import BODY_FROM_OPTICAL, Floats, rigid
from weed_core.robot import Body
from weed_sim.timing import Timing
from weed_treatment.settings import Boom, Hoe

BASE_TIMEOUT_S = 0.3
FIRST_RENDER_SEED = 2**30  # Training worlds lie above every mission seed, so no mission's world is ever trained on.


Fault = Literal[
    "none", "camera-loss", "frozen-frames", "black-frames", "odometry-loss", "odometry-jump", "odometry-nan",
    "late-tf", "clock-jump", "cpu-stall", "bumps", "wrong-pitch", "swapped-classes", "fix-loss", "fix-jump",
    "kill-segmenter", "kill-mapper", "kill-planner", "kill-safety", "kill-weeder", "restart",
]  # fmt: skip


class Camera(Config):
    """The simulated camera, on a mast at the robot's front edge."""

    width_px: int = Field(640, ge=64, le=4096, description="Image width.")
    height_px: int = Field(480, ge=64, le=4096, description="Image height.")
    field_of_view_rad: float = Field(1.9, ge=0.3, le=2.6, description="Horizontal field of view.")
    forward_m: float = Field(0.21, ge=-5, le=5, description="Position ahead of the base frame.")
    height_m: float = Field(0.7, ge=0.2, le=5, description="Height above the ground.")
    pitch_rad: float = Field(0.7, ge=0, le=1.57, description="Downward tilt.")
    rate_hz: float = Field(10.0, ge=5, le=60, description="Frames a second, to the nearest that Gazebo can keep.")
    noise: float = Field(0.01, ge=0, le=0.5, description="Standard deviation of pixel noise, of full scale.")
    fisheye: bool = Field(False, description="An equidistant lens in place of the pinhole.")

    @property
    def timing(self) -> Timing:
        return Timing.nearest(self.rate_hz)

    def lens(self) -> Lens:
        half_rad = self.field_of_view_rad / 2
        focal_px = self.width_px / 2 / (half_rad if self.fisheye else math.tan(half_rad))
        centre_px = (self.width_px - 1) / 2, (self.height_px - 1) / 2
        return Lens(
            (self.width_px, self.height_px),
            (focal_px, focal_px),
            centre_px,
            *(("equidistant", (0.0,) * 4) if self.fisheye else ()),
        )

    def base_from_optical(self) -> Floats:
        return rigid((self.forward_m, 0, self.height_m), (0, self.pitch_rad, 0)) @ BODY_FROM_OPTICAL


class Crop(Config):
    """The plants in the rows. Each has from about half of the stated size up to all of it."""

    row_spacing_m: float = Field(0.75, ge=0.2, le=2, description="Between rows.")
    curve_radius_m: float | None = Field(
        None, ge=0, le=10_000, description="Of the rows' tightest bend; 0 for straight rows. Unset, the seed decides."
    )
    width_m: float = Field(0.25, ge=0.02, le=1, description="Of the widest plants.")
    height_m: float = Field(0.25, ge=0.02, le=1, description="Of the tallest.")
    plant_spacing_m: float = Field(0.25, ge=0.03, le=2, description="Along a row.")
    missing: float = Field(0.1, ge=0, le=0.9, description="The share of the plants that did not come up.")


class Scenario(Config):
    """What the world holds and what the robot must do in it."""

    layout: Literal["rows", "hall", "hall-crossing", "barn", "field", "turf"] = Field(description="The kind of world.")
    seed: int = Field(0, ge=0, lt=FIRST_RENDER_SEED, description="Decides the whole world. `--seed` sets it.")
    people: int = Field(2, ge=0, le=12, description="People who cross the robot's way.")
    people_from_cover: bool = Field(False, description="In the halls: they step out from behind shelves.")
    row_length_m: float = Field(20.0, ge=2, le=200, description="Length of the crop rows.")
    rows: int = Field(6, ge=1, le=100, description="`field`: how many crop rows.")
    weeds_per_m2: float = Field(3.0, ge=0, le=100, description="Density of the weeds.")
    weed_width_m: float = Field(0.1, ge=0.02, le=0.5, description="Of the widest. The smallest have 0.3 of that.")
    draw_rig: bool = Field(False, description="Let the seed draw the camera, the crop and the sprayer.")
    map: bool = Field(False, description="Give the robot a noisy global fix, and a map that lacks the loose obstacles.")
    world: str = Field("", description="`barn`: a CSV file of cylinder centres. Without one, the seed makes them.")
    sensor: Literal["camera", "lidar", "both"] = Field("camera", description="What the robot sees with.")
    boundary: bool = Field(False, description="Give the robot the field's boundary.")
    bumps_m: float = Field(0.0, ge=0, le=0.03, description="Height of the ridges and clods that rock the robot.")
    wheel_slip: float = Field(0.0, ge=0, le=1, description="The wheels' slip compliance, along and across.")
    changing_light: bool = Field(False, description="Let the sun move and dim during the mission.")
    base_accel_mps2: float = Field(2.0, gt=0, le=20, description="The most that the base accelerates or brakes.")
    valve_latency_s: float = Field(
        0.05, ge=0, le=1, description="From a frame's stamp until its pulses reach the valves."
    )
    valve_jitter_s: float = Field(0.03, ge=0, le=1, description="That latency varies evenly by this much either way.")
    score_masks: bool = Field(True, description="Render the true masks, for `miou`. Without, a run is faster.")
    keep_labels: bool = Field(False, description="Write each frame's true mask to labels/, beside the bag.")
    fault: Fault = Field("none", description="What goes wrong. `--fault` sets it.")
    time_limit_s: float = Field(120.0, gt=0, le=86400, description="The mission fails after this much simulated time.")
    odometry_drift: float = Field(0.02, ge=0, le=0.2, description="Error of the wheel odometry, as a share of motion.")
    camera: Camera = Camera()
    crop: Crop = Crop()

    @property
    def is_field(self) -> bool:
        """The robot covers an area and treats its weeds, with a satellite fix."""
        return self.layout in ("field", "turf")

    @property
    def has_labels(self) -> bool:
        return self.sensor != "lidar" and (self.score_masks or self.keep_labels)

    @property
    def rocking_m(self) -> float:
        return self.bumps_m or 0.01 * (self.fault == "bumps")


class BridgeSettings(Config):
    topics: str = Field(description="The bridge's YAML file.")
    realtime: bool = Field(False, description="Let the world run free instead of waiting for each command.")
    paced: bool = Field(False, description="In lock-step, never run faster than real time.")
    scenario: Scenario
    nodes: list[str] = Field([], description="The world starts once these have reported, so that they miss no frame.")
    frame_prefix: str = Field("", description="Put before the name of every frame, to stand in for other hardware.")
    stamped: bool = Field(False, description="The base takes TwistStamped.")


class RefereeSettings(Config):
    out: str = Field(description="The folder for result.json, report.html and the bag.")
    name: str = Field(description="The scenario's name, for the report.")
    realtime: bool = Field(False, description="Whether the world runs free, for the report.")
    frame_prefix: str = Field("", description="Put before the name of the odometry frame.")
    robot: str = Field("{}", description="The robot's settings as JSON, for the bag.")
    report: bool = Field(True, description="Draw the report even of a mission that succeeds.")
    reports_valves: bool = Field(True, description="Publish `valves`, as a robot's valve driver does.")
    scenario: Scenario
    body: Body = Body()
    boom: Boom = Boom()
    hoe: Hoe = Hoe()
    log: str = Field("", description="The robot's field log, from which the report explains missed weeds.")
    flow_l_per_min: float = Field(0.0, description="Of one nozzle.")
    rig: str = Field("{}", description="What the seed drew, as JSON, for the result.")
    has_operator: bool = Field(False, description="A person starts the mission, and the world runs on after it.")
