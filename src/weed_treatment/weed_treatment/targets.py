"""Sightings over many frames become one target for each weed."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import shapely

from weed_core.geometry import Floats, Pose2
from weed_core.robot import Plant

SAME_WEED_M = 0.035
SAME_WEED_RADII = 1.1
FORGET_M = 3.0
MISSES_A_SIGHTING = 20  # A flicker in the mask that never came back must not pile up while the robot stands.
NO_CROP_GAP_M = 1.0
# Crop was seen lately if that was within this much driving, or in the last few sightings.
LATELY_M = 0.5
LATELY_SIGHTINGS = 5, 60  # At least, and at most.


class State(StrEnum):
    WAITING = "waiting"
    UNCONFIRMED = "unconfirmed"  # Pulses have left, and the valves have not told the whole story yet.
    TREATED = "treated"
    PARTLY_TREATED = "partly_treated"
    DRY_RUN = "dry_run"
    NEAR_CROP = "near_crop"
    NEAR_BOUNDARY = "near_boundary"
    UNTRUSTED = "untrusted"
    MISSED = "missed"
    KNOWN = "known"


WETTED = (State.UNCONFIRMED, State.TREATED, State.PARTLY_TREATED)
SPARED = (State.MISSED, State.NEAR_CROP, State.NEAR_BOUNDARY, State.UNTRUSTED)


class _CropSighting(NamedTuple):
    gap_m: float
    range_m: float
    offsets_m: Floats


@dataclass(eq=False)
class Target:
    """In the odometry frame. `id` is 0 until it is logged, and `crop_m` has the offsets of the crop beside it."""

    position_m: Floats
    radius_m: float
    weight: float = 0.0
    sightings: int = 0
    trusted_sightings: int = 0
    misses: int = 0
    crop_gap_m: float = -math.inf
    crop_m: Floats = field(default_factory=lambda: np.empty((0, 2)))
    id: int = 0
    state: State = State.WAITING
    passed: bool = False
    _crop: deque[_CropSighting] = field(default_factory=lambda: deque(maxlen=LATELY_SIGHTINGS[1]))

    @property
    def confidence(self) -> float:
        return self.sightings / (self.sightings + self.misses)

    def recognise(self, logged_id: int) -> None:
        """It is a weed that has been treated already."""
        self.id = logged_id
        self.state = State.KNOWN
        self.passed = True

    def add(self, plant: Plant, range_m: float) -> None:
        # Near sightings are sharper, and odometry has had less way in which to drift since.
        weight = 1 / (0.1 + range_m) ** 4
        self.weight = min(self.weight, 4 * weight) + weight
        self.sightings += 1
        share = weight / self.weight
        self.position_m = self.position_m + share * (plant.position_m - self.position_m)
        # Part of a weed is often hidden, and never is more of it shown than there is.
        self.radius_m += share * (plant.radius_m - self.radius_m) * (1.0 if plant.radius_m > self.radius_m else 0.5)
        if not plant.withheld:
            self.trusted_sightings += 1
            self._remember_crop(plant, range_m)

    def _remember_crop(self, plant: Plant, range_m: float) -> None:
        """Go by the middle one of the late sightings: a frame may miss a crop, or take part of the weed for one."""
        offsets_m = plant.crop_m - plant.position_m
        gap_m = float(np.linalg.norm(offsets_m, axis=1).min(initial=NO_CROP_GAP_M)) - plant.radius_m
        self._crop.append(_CropSighting(gap_m, range_m, offsets_m))
        while len(self._crop) > LATELY_SIGHTINGS[0] and abs(self._crop[0].range_m - range_m) > LATELY_M:
            self._crop.popleft()
        by_room = sorted(self._crop, key=lambda sighting: sighting.gap_m)
        self.crop_gap_m, _, self.crop_m = by_room[(len(by_room) - 1) // 2]


class Targets:
    """Holds only those near the robot, so a frame takes the same time however large the field."""

    def __init__(self) -> None:
        self.near: list[Target] = []

    def update(self, plants: Sequence[Plant], view_m: Floats, pose: Pose2) -> list[Target]:
        """Take one frame's sightings. Return the targets that are now left behind."""
        seen = self._match(plants, pose)
        positions_m = self._positions_m()
        if len(view_m) > 2:
            for index in np.flatnonzero(shapely.contains_xy(shapely.Polygon(view_m), *positions_m.T)):
                self.near[index].misses += index not in seen
        reach_m = FORGET_M + np.linalg.norm(view_m - pose.xy, axis=1).max(initial=0)
        are_far = np.linalg.norm(positions_m - pose.xy, axis=1) > reach_m
        left = [target for target, is_far in zip(self.near, are_far, strict=True) if is_far or _is_over(target)]
        self.near = [target for target in self.near if target not in left]
        return left

    def _positions_m(self) -> Floats:
        return np.reshape([target.position_m for target in self.near], (-1, 2))

    def _match(self, plants: Sequence[Plant], pose: Pose2) -> set[int]:
        """Return the indices of the targets that were seen."""
        positions_m = self._positions_m()
        radii_m = np.array([target.radius_m for target in self.near])
        seen = set()
        for plant in sorted(plants, key=lambda plant: -plant.radius_m):
            apart_m = np.linalg.norm(positions_m - plant.position_m, axis=1)
            is_same = apart_m < np.maximum(SAME_WEED_M, SAME_WEED_RADII * np.maximum(radii_m, plant.radius_m))
            if is_same.any():
                index = int(np.where(is_same, apart_m, np.inf).argmin())
            else:
                index = len(self.near)
                self.near.append(Target(plant.position_m, plant.radius_m))
                positions_m = np.vstack([positions_m, plant.position_m])
                radii_m = np.append(radii_m, plant.radius_m)
            if index not in seen:  # Or it is a loose leaf of a weed that this frame has shown already.
                seen.add(index)
                self.near[index].add(plant, abs(pose.to_local(plant.position_m)[0]))
        return seen


def _is_over(target: Target) -> bool:
    """One that was passed untreated, such as beside the boom, gets a new chance on the next pass."""
    if target.id:
        return target.state in SPARED
    return target.passed or target.misses > MISSES_A_SIGHTING * target.sightings
