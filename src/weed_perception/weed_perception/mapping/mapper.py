"""Masks and scans in; an occupancy grid, people and plants out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np
import shapely
from pydantic import Field, model_validator

from weed_core.camera import Lens
from weed_core.config import Config
from weed_core.decoding import Scan
from weed_core.geometry import Floats, Pose2
from weed_core.grid import BLOCKED, STRADDLED, UNKNOWN, Grid, risk_cells
from weed_core.images import Pixels
from weed_core.robot import Body, Person, Plant
from weed_core.rows import Mode, Rows
from weed_perception.mapping.fusion import BLOCKED_ABOVE, CERTAIN_ABOVE, CameraLayer, CropLayer, ScanLayer, crop_range_m
from weed_perception.mapping.plants import PlantFinder
from weed_perception.mapping.projection import GroundProjector
from weed_perception.mapping.raster import GroundRaster
from weed_perception.mapping.roles import Role, Roles
from weed_perception.mapping.row_guard import Guarded, RowGuard, RowSettings, RowView
from weed_perception.mapping.tracking import PeopleTracker
from weed_perception.mapping.uprights import PERSON_DEPTH_M, PERSON_SPAN_M, Uprights

MAX_GRID_SIDE = 4000
SURE_CROP_PERCENT = 60  # The wheels keep off such cells. A lower bar would close the lanes with the blur of leaves.
CROP_OVER_LEAF_HEIGHT = 2.0
IN_CROP_M = 0.1
LANE_MARGIN_M = 0.1
MOST_BLIND_LANE_M = 2.5
DEEP_INSIDE_M = 0.15  # A cell this far under the body is not something that the robot is pressing on.
_NEW_TABLES_FROM = 0.2  # Metres or radians. A camera pose that is nearer to the tables' is corrected for.


class Mapping(Config):
    """The mapper's settings."""

    resolution_m: float = Field(0.05, ge=0.01, le=0.5, description="Side of a grid cell.")
    size_m: float = Field(24.0, ge=4, le=200, description="Side of the grid, which is centred on the robot.")
    range_m: float = Field(6.0, ge=1, le=15, description="How far from the camera the ground is read.")
    risk_zone_m: float = Field(0.9, gt=0, le=10, description="Width of the risk zone round blocked cells.")
    min_height_m: float = Field(0.04, ge=0, le=0.5, description="Obstacles lower than this are driven over.")
    base_height_m: float = Field(0.0, ge=0, le=3, description="Of the base frame. With 0, TF's `base_footprint` tells.")
    camera: bool = Field(True, description="Map from the camera. If not, from `scan` alone.")
    scan: bool = Field(False, description="Also use `scan`, and publish no grid while it is silent.")
    inf_is_valid: bool = Field(False, description="A ray of `scan` with no return met nothing, and clears its cells.")
    plants: bool = Field(False, description="Also publish `plants` and `crops`, for field missions.")
    leaf_height_m: float = Field(0.1, ge=0, le=2, description="The height of most of the crop's leaves, for `crops`.")
    roles: Roles = Roles()

    @model_validator(mode="after")
    def _is_possible(self) -> "Mapping":
        if max(self.size_m, 2 * self.range_m) / self.resolution_m > MAX_GRID_SIDE:
            raise ValueError(f"size_m / resolution_m is above the limit of {MAX_GRID_SIDE} cells")
        if not self.camera and (self.plants or not self.scan):
            raise ValueError("without the camera, scan must be on and plants off")
        return self


@dataclass(frozen=True)
class Scene:
    """All in the odometry frame. `view_m` outlines where `plants` were looked for, and `crops` is in per cent."""

    grid: Grid
    people: list[Person] = field(default_factory=list)
    plants: list[Plant] = field(default_factory=list)
    view_m: Floats = field(default_factory=lambda: np.empty((0, 2)))
    crops: Grid | None = None
    rows: Rows | None = None
    rows_px: list[Floats] = field(default_factory=list)  # The same, in the mask.
    mode: Mode | None = None  # None for a model that knows no plants.


class Mapper:
    """Either sensor may block a cell, and only the one that blocked it can clear it.

    Ground counts as seen by the camera, or by the range sensor if the camera's model knows no obstacles.
    """

    def __init__(self, settings: Mapping, body: Body, classes: Sequence[str], rows: RowSettings | None = None) -> None:
        self.settings = settings
        self.body = body
        self._row_settings = rows or RowSettings()
        self._roles = settings.roles.table(classes) if settings.camera else np.zeros(256, np.uint8)
        self.sees_obstacles = bool((self._roles[: len(classes)] == Role.OBSTACLE).any())
        self._sees_plants = bool(np.isin(self._roles[: len(classes)], [Role.WEED, Role.CROP]).any())
        self._driving_roles = np.arange(256, dtype=np.uint8)
        self._driving_roles[[Role.WEED, Role.CROP if body.track_m else Role.WEED]] = Role.GROUND
        self._underside_m = shapely.get_coordinates(body.polygon.buffer(-DEEP_INSIDE_M, join_style="mitre"))
        self._projector: GroundProjector | None = None
        self._beyond: GroundRaster | None = None
        self.reset()

    def reset(self) -> None:
        """Forget everything, as after a jump of odometry."""
        self._camera: CameraLayer | None = None
        self._scan: ScanLayer | None = None
        self._crops = CropLayer(self.settings.resolution_m, self.settings.size_m) if self._maps_crops else None
        self._guard = RowGuard(self._row_settings) if self._sees_plants else None
        _, right_m, _, left_m = self.body.polygon.bounds
        self._tracker = PeopleTracker(max(left_m, -right_m))
        self._stamp_s = -math.inf

    def _blind_lane_m(self, projector: GroundProjector) -> Floats:
        """Return the robot's lane up to where the view is as wide, since its sides cannot be seen before that."""
        _, right_m, _, left_m = self.body.polygon.buffer(LANE_MARGIN_M).bounds
        ahead_m = np.arange(0, MOST_BLIND_LANE_M, self.settings.resolution_m)
        sides_m = [np.column_stack([ahead_m, np.full_like(ahead_m, side_m)]) for side_m in (right_m, left_m)]
        in_view = np.all([projector.ground.grid.at(side_m) > 0 for side_m in sides_m], axis=0)
        end_m = ahead_m[in_view.argmax()]
        return np.array([[0, right_m], [end_m, right_m], [end_m, left_m], [0, left_m]])

    def _restart(self, pose: Pose2, blind_m: float) -> None:
        """After a jump of the clock, keep only what is known of the ground that the camera cannot see again."""
        camera = self._camera
        self.reset()
        if camera:
            camera.keep_only(pose, blind_m)
            self._camera = camera

    def forget_obstacles(self) -> None:
        for layer in filter(None, (self._camera, self._scan)):
            layer.forget_obstacles()

    @property
    def _maps_crops(self) -> bool:
        return self.settings.camera and (self.settings.plants or self.body.track_m > 0)

    def add_scan(self, scan: Scan, odom_from_sensor: Floats, pose: Pose2) -> None:
        if self._scan is None:
            self._scan = ScanLayer(self.settings.resolution_m, self.settings.size_m)
            self._scan.assume_free(pose, self.body.reach_m + 0.1)
        ends_m = scan.ends_m @ odom_from_sensor[:2, :2].T + odom_from_sensor[:2, 3]
        near = np.flatnonzero(scan.hits & (np.linalg.norm(ends_m - pose.xy, axis=1) < self.body.reach_m))
        hits = scan.hits.copy()
        hits[near] = self.body.distance_to(pose, ends_m[near]) > 0  # The rest are the robot's own parts.
        self._scan.add(odom_from_sensor[:2, 3], ends_m, hits, pose)

    def update(
        self,
        mask: Pixels,
        stamp_s: float,
        lens: Lens,
        base_from_camera: Floats,
        pose: Pose2,
        tilt: Floats | None = None,
        beyond: Pixels | None = None,
    ) -> Scene:
        """Fuse a mask, given the robot's pose in the odometry frame at the mask's stamp.

        `tilt` is the base's 4×4 rotation against the ground, and `beyond` holds the rows predicted above the mask.
        """
        mount = base_from_camera.copy()
        mount[2, 3] += self.settings.base_height_m
        projector = self._projector_for(lens.scaled_to((mask.shape[1], mask.shape[0])), mount)
        camera = self._camera_layer(projector, stamp_s, pose, predicts=beyond is not None)
        step_s = stamp_s - self._stamp_s
        self._stamp_s = stamp_s

        roles = projector.steadied(cv2.LUT(mask, self._roles), mount if tilt is None else tilt @ mount)
        guarded = self._guard.update(roles, self._row_view, pose) if self._guard else None
        if guarded:
            roles = guarded.for_wheels
        for_driving = cv2.LUT(roles, self._driving_roles)
        uprights = projector.rays.find(for_driving)
        people = self._track_people(uprights, camera, projector, roles, pose)

        camera.add(for_driving, self._apart_from_crop(_apart_from_people(uprights), pose), projector, pose, step_s)
        if len(self._underside_m):
            camera.clear_within(pose.apply(self._underside_m))
        if beyond is not None and camera.predicts:
            self._predict(camera, projector, beyond, pose)
        if self._crops:
            self._crops.add(roles, self._leaves, pose)
        scene = replace(self.scene(stamp_s, pose), people=people)
        return self._with_plants(scene, guarded, pose) if guarded else scene

    def scene(self, stamp_s: float, pose: Pose2) -> Scene:
        """Return what is known now. Something must have been added."""
        first, *others = layers = [layer for layer in (self._camera, self._scan) if layer]
        for rolling in filter(None, (*layers, self._crops)):
            rolling.roll_to(pose)
        blocked = first.blocked()
        for layer in others:
            blocked |= layer.blocked()
        cells = risk_cells(blocked, self.settings.resolution_m, self.settings.risk_zone_m)

        crops = self._crops.grid(stamp_s) if self._crops else None
        straddled = crops if self.body.track_m else None
        if straddled:
            cells[cells == STRADDLED] = STRADDLED - 1
        sees_ground = self._camera if self.sees_obstacles else self._scan
        is_open = cells != BLOCKED
        np.putmask(cells, sees_ground.unseen() & is_open if sees_ground else is_open, UNKNOWN)
        if straddled:
            np.putmask(cells, (straddled.cells >= SURE_CROP_PERCENT) & is_open & (cells != UNKNOWN), STRADDLED)
        return Scene(first.window(cells, stamp_s), crops=crops)

    def _camera_layer(self, projector: GroundProjector, stamp_s: float, pose: Pose2, predicts: bool) -> CameraLayer:
        blind_m = projector.ground.blind_radius_m + self.body.reach_m
        if stamp_s < self._stamp_s:
            self._restart(pose, blind_m)
        if self._camera is None:
            self._camera = CameraLayer(self.settings.resolution_m, self.settings.size_m, predicts)
            self._camera.assume_free(pose, blind_m)
            self._camera.assume_lane_free(pose.apply(self._blind_lane_m(projector)))
        return self._camera

    def _track_people(
        self, uprights: Uprights, camera: CameraLayer, projector: GroundProjector, roles: Pixels, pose: Pose2
    ) -> list[Person]:
        # Where an obstacle is known to stand, a patch of person pixels is a flaw in the mask and no newcomer.
        # The stump of a post at the picture's edge looks just like a leg, so there it is enough to have seen it whole.
        sightings_m = pose.apply(uprights.people_m)
        evidence = np.array([camera.obstacle_evidence(point_m, PERSON_DEPTH_M) for point_m in sightings_m])
        doubtful = list(evidence > np.where(uprights.are_cut_off, BLOCKED_ABOVE, CERTAIN_ABOVE))
        return self._tracker.update(
            self._stamp_s,
            sightings_m,
            doubtful,
            pose.apply(projector.camera_m),
            lambda points_m: projector.shows_ground(roles, pose.to_local(points_m)),
        )

    def _apart_from_crop(self, uprights: Uprights, pose: Pose2) -> Uprights:
        """A dark stem passes for an obstacle. What is in the crop and no taller, a straddling robot clears anyway."""
        if not (self._crops and self.body.track_m):
            return uprights
        is_crop = uprights.heights_m <= CROP_OVER_LEAF_HEIGHT * self.settings.leaf_height_m
        low_m = pose.apply(uprights.feet_m[is_crop])
        is_crop[is_crop] = [self._crops.has_crop_near(point_m, IN_CROP_M, SURE_CROP_PERCENT) for point_m in low_m]
        return uprights.only(~is_crop)

    def _with_plants(self, scene: Scene, guarded: Guarded, pose: Pose2) -> Scene:
        rows_px = self._row_view.in_image(guarded.rows, pose) if guarded.rows else []
        scene = replace(scene, rows=guarded.rows, rows_px=rows_px, mode=guarded.mode)
        if not self.settings.plants:
            return scene
        plants = self._finder.find(guarded.for_spray, pose)
        if guarded.mode is Mode.NOTHING:
            plants = [replace(plant, withheld=True) for plant in plants]
        return replace(scene, plants=plants, view_m=pose.apply(self._finder.view_m))

    def _predict(self, camera: CameraLayer, projector: GroundProjector, beyond: Pixels, pose: Pose2) -> None:
        if self._beyond is None:
            lens, rows = projector.lens, len(beyond)
            taller = replace(
                lens, size=(lens.size[0], lens.size[1] + rows), centre_px=(lens.centre_px[0], lens.centre_px[1] + rows)
            )
            self._beyond = GroundRaster(taller, projector.ground_from_camera, camera.resolution_m, projector.range_m)
        camera.predict(cv2.LUT(cv2.LUT(beyond, self._roles), self._driving_roles), self._beyond, pose)

    def _projector_for(self, lens: Lens, mount: Floats) -> GroundProjector:
        old, settings = self._projector, self.settings
        if old and old.lens == lens and np.abs(old.ground_from_camera - mount).max() < _NEW_TABLES_FROM:
            return old
        new = GroundProjector(lens, mount, settings.resolution_m, settings.range_m, settings.min_height_m)
        range_m = crop_range_m(new.ground.nearest_m)
        if self._maps_crops:
            self._leaves = GroundRaster(lens, mount, settings.resolution_m, range_m, settings.leaf_height_m)
        if self._sees_plants:
            self._row_view = RowView(lens, mount, range_m, settings.leaf_height_m)
        if settings.plants:
            self._finder = PlantFinder(lens, mount, new.ground.nearest_m)
        self._projector, self._beyond = new, None
        return new


def _apart_from_people(uprights: Uprights) -> Uprights:
    """Stray obstacle pixels on a person would leave a trail of ghosts."""
    distances_m = np.linalg.norm(uprights.feet_m[:, None] - uprights.people_m, axis=-1)
    return uprights.only((distances_m > PERSON_SPAN_M).all(axis=1))
