"""Keeps the wheels and the spray off the rows, whatever the model says, until the model has earned trust."""

import math
from dataclasses import dataclass
from enum import IntEnum

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from weed_core.camera import Lens
from weed_core.config import Config
from weed_core.geometry import Floats, Pose2
from weed_core.images import Pixels
from weed_core.rows import Mode, Rows
from weed_perception.mapping.fusion import CropLayer
from weed_perception.mapping.raster import GroundRaster
from weed_perception.mapping.roles import Role
from weed_perception.rows.ground import CELL_M, GroundRowFinder, GroundRows
from weed_perception.rows.trust import Trust

SEARCH_EVERY_M = 0.15
SEARCH_EVERY_RAD = 0.1
SEARCH_EVERY_FRAMES = 5
TRUSTED_PATIENCE = 3  # Rows that the model agrees with are searched for again this many times as seldom.
MAP_SIDE_M = 12.0
KEPT_FOR_M = 1.0  # Rows that a search has missed still stand where they stood.
# As shares of the spacing.
LEAST_ROW_WIDTH = 0.2
MIDDLE_WIDTH = 0.15
HANGING_REACH = 0.12
SEARCHED_BEFORE_RANGE_M = 2.3  # The middle of the square in which rows are looked for.
ZONE_CELL_M = 0.02
ZONE_PX = 4
_JOIN = np.ones((3, 3), np.uint8)  # Leaves of one plant are often apart in the mask.


class RowSettings(Config):
    """What the mapper is told about the rows."""

    trust_model: bool = Field(False, description="The model's classes count without rows: see `treatment.trust_model`.")
    spacing_m: float = Field(0.0, ge=0, le=3, description="Between crop rows; 0 to measure it.")


class Zone(IntEnum):
    """Where a pixel lies. The sown zones come last."""

    UNKNOWN = 0
    BETWEEN = 1
    LINE = 2  # In line with the rows, beyond where the crop shows.
    BESIDE = 3
    ROW = 4


@dataclass(frozen=True)
class Guarded:
    """One frame's roles, with the weeds that may be crop turned into crop. The spray has the wider doubt.

    In the mode NOTHING, no pixel is changed, and no weed may be treated.
    """

    for_wheels: Pixels
    for_spray: Pixels
    rows: Rows | None
    mode: Mode


class RowView:
    """The look-up tables between one camera pose and the plane of the leaves."""

    def __init__(self, lens: Lens, ground_from_camera: Floats, range_m: float, leaf_height_m: float) -> None:
        self.raster = GroundRaster(lens, ground_from_camera, CELL_M, range_m, leaf_height_m)
        self.middle_m = ground_from_camera[:2, 3] + [range_m - SEARCHED_BEFORE_RANGE_M, 0]
        self._lens = lens
        self._leaves_from_camera = ground_from_camera.copy()
        self._leaves_from_camera[2, 3] -= leaf_height_m
        self._corner_m = ground_from_camera[:2, 3] - range_m
        columns, lines = (np.arange(0, side, ZONE_PX) + (ZONE_PX - 1) / 2 for side in lens.size)
        pixels = np.stack(np.meshgrid(columns, lines), axis=-1)
        rays = lens.unproject(pixels) @ ground_from_camera[:3, :3].T
        reaches = (ground_from_camera[2, 3] - leaf_height_m) / np.maximum(-rays[:, 2:], 1e-3)
        cells = (range_m + rays[:, :2] * reaches) / ZONE_CELL_M
        self._table = np.clip(cells, -1, np.iinfo(np.int16).max).astype(np.int16).reshape(pixels.shape)

    def zones(self, found: GroundRows, pose: Pose2) -> Pixels:
        """Return the Zone of each pixel."""
        cells = np.zeros((round(2 * self.raster.range_m / ZONE_CELL_M),) * 2, np.uint8)
        pattern, sown = (
            np.rint((pose.to_local(rows.lines_m) - self._corner_m) / ZONE_CELL_M).astype(np.int32)
            for rows in (found.pattern, found.sown)
        )
        spacing_m = found.sown.spacing_m
        width_m = max(found.sown.width_m, LEAST_ROW_WIDTH * spacing_m)
        cv2.fillPoly(cells, [np.vstack([pattern[0], pattern[-1, ::-1]])], Zone.BETWEEN)
        for lines, zone, thickness_m in (
            (pattern, Zone.LINE, width_m),
            (sown, Zone.BESIDE, width_m + 2 * HANGING_REACH * spacing_m),
            (sown, Zone.ROW, width_m),
        ):
            cv2.polylines(cells, list(lines), False, zone, math.ceil(thickness_m / ZONE_CELL_M))
        coarse = cv2.remap(cells, self._table, None, cv2.INTER_NEAREST)
        zones: Pixels = cv2.resize(coarse, self._lens.size, interpolation=cv2.INTER_NEAREST)
        return zones

    def in_image(self, rows: Rows, pose: Pose2) -> list[Floats]:
        points_m = np.pad(pose.to_local(rows.lines_m), ((0, 0), (0, 0), (0, 1)))
        lines_px = self._lens.project((points_m - self._leaves_from_camera[:3, 3]) @ self._leaves_from_camera[:3, :3])
        return [line[line[:, 0] != -1] for line in lines_px]

    def in_rows_m2(self, roles: Pixels, rows: Rows, pose: Pose2) -> tuple[float, float]:
        """Return the area of crop, and of all plants, along the middle of the rows."""
        middles = np.zeros(self.raster.grid.cells.shape, np.uint8)
        lines = self.raster.grid.to_cells(pose.to_local(rows.lines_m)).astype(np.int32)
        cv2.polylines(middles, list(lines), False, 1, math.ceil(MIDDLE_WIDTH * rows.spacing_m / CELL_M))
        areas_m2 = np.bincount(self.raster.look_up(roles)[middles > 0], minlength=len(Role)) * CELL_M**2
        return float(areas_m2[Role.CROP]), float(areas_m2[Role.CROP] + areas_m2[Role.WEED])


class RowGuard:
    """Maps all plants alike, finds the rows in them, and holds the model's `crop` against those."""

    def __init__(self, settings: RowSettings) -> None:
        self._settings = settings
        self._find = GroundRowFinder(settings.spacing_m)
        self._plants = CropLayer(CELL_M, MAP_SIDE_M, with_weeds=True)
        self._trust = Trust()
        self._found: GroundRows | None = None
        self._found_from = Pose2()
        self._searched_from = Pose2()
        self._frames_to_search = 0
        self._pose: Pose2 | None = None

    def update(self, roles: Pixels, view: RowView, pose: Pose2) -> Guarded:
        moved_m = math.dist(pose.xy, (self._pose or pose).xy)
        self._pose = pose
        self._plants.add(roles, view.raster, pose)
        self._keep_rows_fresh(view, pose)
        rows = self._found.sown if self._found else None
        crop_m2, plant_m2 = view.in_rows_m2(roles, rows, pose) if rows else (0.0, 0.0)
        self._trust.update(crop_m2, plant_m2, moved_m)

        if self._settings.trust_model or self._trust.earned:
            return Guarded(roles, roles, rows, Mode.MODEL)
        if self._found is None:
            return Guarded(roles, roles, None, Mode.NOTHING)
        is_weed = roles == Role.WEED.value
        zones = view.zones(self._found, pose)
        is_plant = is_weed | (roles == Role.CROP.value)
        rooted = is_weed & _touching(is_plant, (zones == Zone.LINE.value) | (zones == Zone.ROW.value))
        for_wheels = _as_crop(roles, rooted & (zones >= Zone.BESIDE.value))
        for_spray = _as_crop(roles, rooted | (is_weed & (zones == Zone.UNKNOWN.value)))
        return Guarded(for_wheels, for_spray, rows, Mode.ROWS)

    def _keep_rows_fresh(self, view: RowView, pose: Pose2) -> None:
        since = self._searched_from.inverse() @ pose
        self._frames_to_search -= 1
        patience = TRUSTED_PATIENCE if self._trust.earned and self._found else 1
        has_moved = math.hypot(since.x, since.y) > patience * SEARCH_EVERY_M or abs(since.yaw) > SEARCH_EVERY_RAD
        if self._frames_to_search > 0 and not has_moved:
            return
        self._searched_from = pose
        self._frames_to_search = patience * SEARCH_EVERY_FRAMES
        expected_yaw = pose.yaw + (self._found.sown.seen_from(pose)[0] if self._found else 0.0)
        if found := self._find(self._plants.grid(0.0), Pose2.at(pose.apply(view.middle_m), expected_yaw)):
            self._found = found
            self._found_from = pose
        elif math.dist(pose.xy, self._found_from.xy) > KEPT_FOR_M:
            self._found = None


def _as_crop(roles: Pixels, where: NDArray[np.bool_]) -> Pixels:
    return np.maximum(roles, where.view(np.uint8) * np.uint8(Role.CROP))


def _touching(is_plant: NDArray[np.bool_], area: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Mark the patches of plant that reach into an area."""
    count, patches = cv2.connectedComponents(cv2.dilate(is_plant.view(np.uint8), _JOIN))
    reaches = np.zeros(count, bool)
    reaches[patches[is_plant & area]] = True
    return reaches.take(patches)
