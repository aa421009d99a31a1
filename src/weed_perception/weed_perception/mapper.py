"""Masks in; an occupancy grid and people out."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from pydantic import Field, model_validator

from weed_core.camera import Lens
from weed_core.config import Config
from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.images import Pixels
from weed_core.robot import Body, Person
from weed_perception.fusion import FusedGround
from weed_perception.projection import PERSON_DEPTH_M, PERSON_SPAN_M, GroundProjector, GroundView
from weed_perception.roles import Roles
from weed_perception.tracking import PeopleTracker

MAX_GRID_SIDE = 4000


class Mapping(Config):
    """The mapper's settings."""

    resolution_m: float = Field(0.05, ge=0.01, le=0.5, description="Side of a grid cell.")
    size_m: float = Field(24.0, ge=4, le=200, description="Side of the grid, which is centred on the robot.")
    range_m: float = Field(6.0, ge=1, le=15, description="How far from the camera the ground is read.")
    risk_zone_m: float = Field(0.9, gt=0, le=10, description="Width of the risk zone round blocked cells.")
    min_height_m: float = Field(0.04, ge=0, le=0.5, description="Obstacles lower than this are driven over.")
    base_height_m: float = Field(0.0, ge=0, le=3, description="Height of the base frame above the ground.")
    roles: Roles = Roles()

    @model_validator(mode="after")
    def _fits_memory(self) -> "Mapping":
        if self.size_m / self.resolution_m > MAX_GRID_SIDE:
            raise ValueError(f"size_m / resolution_m is above the limit of {MAX_GRID_SIDE} cells")
        return self


class Mapper:
    def __init__(self, settings: Mapping, body: Body, classes: Sequence[str]) -> None:
        self.settings, self.body = settings, body
        self._roles = settings.roles.table(classes)
        self._projector: GroundProjector | None = None
        self._stamp_s = math.inf

    def update(
        self, mask: Pixels, stamp_s: float, lens: Lens, base_from_camera: Floats, pose: Pose2
    ) -> tuple[Grid, list[Person]]:
        """Fuse a mask, given the robot's pose in the odometry frame at the mask's stamp."""
        projector = self._projector_for(lens.scaled_to((mask.shape[1], mask.shape[0])), base_from_camera)
        if stamp_s < self._stamp_s:  # The first frame, or the clock jumped back.
            self._ground = FusedGround(self.settings.resolution_m, self.settings.size_m)
            self._ground.assume_free(pose, projector.blind_radius_m + math.hypot(*self.body.corners()[0]))
            self._tracker = PeopleTracker()
        self._stamp_s = stamp_s
        view = projector.project(cv2.LUT(mask, self._roles))
        sightings_m = pose.apply(view.people_m)
        # Where an obstacle is known to stand, a patch of person pixels is a flaw in the mask and no newcomer.
        doubtful = [self._ground.obstacle_near(point_m, PERSON_DEPTH_M) for point_m in sightings_m]
        people = self._tracker.update(stamp_s, sightings_m, doubtful, pose.apply(projector.camera_m))
        # Stray obstacle pixels on a person would leave a trail of ghosts.
        apart = (np.linalg.norm(view.feet_m[:, None] - view.people_m, axis=-1) > PERSON_SPAN_M).all(1)
        self._ground.add(GroundView(view.roles, view.feet_m[apart], view.people_m), projector, pose)
        return self._ground.grid(stamp_s, self.settings.risk_zone_m), people

    def _projector_for(self, lens: Lens, base_from_camera: Floats) -> GroundProjector:
        ground_from_camera = base_from_camera.copy()
        ground_from_camera[2, 3] += self.settings.base_height_m
        old = self._projector
        if old and old.lens == lens and np.abs(old.ground_from_camera - ground_from_camera).max() < 2e-3:
            return old
        settings = self.settings
        self._projector = GroundProjector(
            lens, ground_from_camera, settings.resolution_m, settings.range_m, settings.min_height_m
        )
        return self._projector
