"""The settings of navigation and safety, which are also their nodes' ROS parameters."""

from pydantic import Field

from weed_core.config import Config
from weed_core.robot import Body


class Planning(Config):
    """The planner's settings."""

    replan_frames: int = Field(3, ge=1, le=3, description="A* runs at least once in this many frames.")
    risk_zone_m: float = Field(0.9, gt=0, le=10, description="A* pays to come closer than this to an obstacle.")
    unknown_cost: int = Field(25, ge=0, le=99, description="A*'s cost of unseen ground; 25 doubles the distance.")
    margin_m: float = Field(0.03, ge=0, le=1, description="The least distance from the footprint to an obstacle.")
    camera_margin_m: float = Field(0.0, ge=0, le=1, description="Added to that where there is no lidar.")
    person_gap_m: float = Field(0.7, ge=0.3, le=5, description="The distance that the controller keeps from people.")
    corner_speed_mps: float = Field(0.3, gt=0, le=5, description="A corner that could hide a person slows it to this.")
    half_view_rad: float = Field(0.9, gt=0, le=1.5, description="How far to each side the camera sees people.")
    samples: int = Field(100, ge=1, le=20_000, description="Random control sequences that MPPI tries at each frame.")
    max_swerve_m: float = Field(1.3, ge=0, le=3, description="How far the controller may leave the path.")
    max_steering_radps: float = Field(0.4, gt=0, le=10, description="Rate limit of atan(0.5 m · ω / v) while driving.")
    goal_tolerance_m: float = Field(0.2, ge=0.05, le=5, description="The goal is reached within this distance.")
    yaw_tolerance_rad: float = Field(0.2, ge=0.05, le=7, description="An action's last heading is reached within this.")
    recoveries: int = Field(6, ge=0, le=50, description="How often a stuck robot looks round or backs up, in a row.")
    patience_s: float = Field(8.0, gt=0, le=3600, description="Fail after standing this long with nobody near.")
    person_patience_s: float = Field(60.0, gt=0, le=3600, description="Fail after waiting this long for a person.")

    def for_sensors(self, has_scan: bool) -> "Planning":
        """A camera places an obstacle less exactly than a lidar does."""
        return (
            self if has_scan else self.model_copy(update={"margin_m": min(1.0, self.margin_m + self.camera_margin_m)})
        )


class Coverage(Config):
    """How a field is covered."""

    pattern: str = Field("rows", pattern="^(rows|stripes)$", description="Follow crop `rows`, or mow in `stripes`.")
    autostart: bool = Field(False, description="Begin once armed. Otherwise the `cover` service begins it.")
    boundary: str = Field("", description="A file with the field that the robot stays in. It needs `fix`.")
    row_spacing_m: float = Field(0.0, ge=0, le=3, description="Between crop rows; 0 to measure it.")
    stripe_m: float = Field(1.5, ge=0.1, le=30, description="Between stripes.")
    max_gap_m: float = Field(1.5, ge=0.3, le=2.5, description="The rows end where none has a plant for this far.")
    turn_speed_mps: float = Field(0.5, gt=0, le=5, description="Speed on the headland.")
    low_tank: float = Field(0.15, ge=0, le=1, description="With this share left, pause at the end of the rows.")
    low_battery: float = Field(0.2, ge=0, le=1, description="The same, for the charge that `battery` states.")


class Safety(Config):
    """The safety gate's settings."""

    armed: bool = Field(False, description="Start armed. Otherwise the `arm` service must be called first.")
    timeout_s: float = Field(0.3, ge=0.05, le=0.4, description="Stop when an input has been silent this long.")
    max_latency_s: float = Field(0.5, ge=0.05, le=2, description="Stop when a command's frame is older than this.")
    person_gap_m: float = Field(0.5, ge=0.3, le=5, description="Stop before a person can come this close.")
    nozzle_gap_m: float = Field(1.0, ge=0.3, le=50, description="Close the nozzles while a person is this close.")
    dry_run: bool = Field(True, description="Start with the tools off, and only log what would be sprayed.")


class PlannerSettings(Config):
    body: Body = Body()
    planning: Planning = Planning()
    coverage: Coverage = Coverage()


class SafetySettings(Config):
    body: Body = Body()
    safety: Safety = Safety()
    stamped: bool = Field(False, description="Publish `cmd_vel` as TwistStamped instead of Twist.")
    refusal: str = Field("", description="Why this robot must not be armed, if it must not.")
    records: bool = Field(False, description="Say so when the recorder falls silent.")
    treats: bool = Field(False, description="Stop while the weeder is silent, so that no ground goes untreated.")
