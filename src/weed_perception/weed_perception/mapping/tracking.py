"""People as constant-velocity Kalman tracks."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from weed_core.geometry import Floats
from weed_core.robot import Person

PERSON_RADIUS_M = 0.25
ACCELERATION_MPS2 = 1.5
FIRST_SPEED_MPS = 2.0
TOP_SPEED_MPS = 3.0
STANDING_MPS = 0.35

# One camera knows a bearing well, and a range less well the farther it is.
ACROSS_ERROR_M = 0.06
RANGE_ERROR_M = 0.08
RANGE_ERROR_SHARE = 0.04

# Surprises, in squared standard deviations.
MOST_SURPRISE = 16.0
MOST_SURPRISE_WHEN_LOST = 4.0
SWERVE_SURPRISE = 4.0  # They have set off, stopped or turned.
NO_MATCH = 1e6
SWERVE_MPS = 0.7
SWERVE_S = 0.2

CONFIRMED_SIGHTINGS = 3
SURE_SIGHTINGS = 4
NEAR_M = 1.5  # Closer than this to the robot's side, one sighting is enough.
UNCONFIRMED_MEMORY_S = 0.25
MEMORY_S = 1.5
OUT_OF_VIEW_MEMORY_S = 6.0
STANDING_MEMORY_S = 15.0
LOST_S = 0.6  # From then on, the doubt about a place stops growing, or the track would take any newcomer for its own.

_AROUND_M = PERSON_RADIUS_M * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


class _Sighting(NamedTuple):
    point_m: Floats
    covariance: Floats
    may_start_track: bool


def _sighting(point_m: Floats, camera_m: Floats, is_doubtful: bool) -> _Sighting:
    offset_m = point_m - camera_m
    range_m = max(float(np.linalg.norm(offset_m)), 1e-6)
    along = np.outer(offset_m, offset_m) / range_m**2
    across = np.eye(2) - along
    covariance = along * (RANGE_ERROR_M + RANGE_ERROR_SHARE * range_m) ** 2 + across * ACROSS_ERROR_M**2
    return _Sighting(point_m, covariance, not is_doubtful)


def _push(position: float, velocity: float) -> Floats:
    """Return the covariance of a random push that changes a position and a velocity together, on each axis."""
    effect = np.kron([[position], [velocity]], np.eye(2))
    return effect @ effect.T


@dataclass
class _Track:
    id: int
    state: Floats  # x, y, vx, vy
    covariance: Floats
    seen_s: float
    sightings: int = 1
    missed_s: float = 0.0  # How long they should have been in view, and were not.

    @property
    def position_m(self) -> Floats:
        return self.state[:2]

    @property
    def speed_mps(self) -> float:
        return float(np.hypot(*self.state[2:]))

    @property
    def is_confirmed(self) -> bool:
        return self.sightings >= CONFIRMED_SIGHTINGS

    def is_remembered(self, stamp_s: float) -> bool:
        """Someone who walks up from the side is out of view, and must not be forgotten before they have passed."""
        if not self.is_confirmed:
            memory_s = UNCONFIRMED_MEMORY_S
        elif self.sightings < SURE_SIGHTINGS:
            memory_s = MEMORY_S
        else:
            memory_s = OUT_OF_VIEW_MEMORY_S if self.speed_mps else STANDING_MEMORY_S
        return stamp_s - self.seen_s <= memory_s and self.missed_s <= MEMORY_S

    def predict(self, step_s: float, stamp_s: float) -> None:
        unseen_s = stamp_s - self.seen_s
        if self.is_confirmed and unseen_s > UNCONFIRMED_MEMORY_S and self.speed_mps < STANDING_MPS:
            self.state[2:] = 0  # As the image's edge cuts someone off, they seem to drift.
        motion = np.eye(4) + step_s * np.eye(4, k=2)
        self.state = motion @ self.state
        if unseen_s < LOST_S:
            self.covariance = motion @ self.covariance @ motion.T + _push(step_s**2 / 2, step_s) * ACCELERATION_MPS2**2

    def surprise(self, sighting: _Sighting) -> float:
        error_m = sighting.point_m - self.position_m
        return float(error_m @ np.linalg.solve(self.covariance[:2, :2] + sighting.covariance, error_m))

    def cost(self, sighting: _Sighting, stamp_s: float) -> float:
        most = MOST_SURPRISE if stamp_s - self.seen_s < LOST_S else MOST_SURPRISE_WHEN_LOST
        surprise = self.surprise(sighting)
        return surprise if surprise < most else NO_MATCH

    def correct(self, sighting: _Sighting, stamp_s: float) -> None:
        if self.surprise(sighting) > SWERVE_SURPRISE:
            self.covariance = self.covariance + _push(SWERVE_S, 1.0) * SWERVE_MPS**2
        gain = self.covariance[:, :2] @ np.linalg.inv(self.covariance[:2, :2] + sighting.covariance)
        self.state = self.state + gain @ (sighting.point_m - self.position_m)
        self.state[2:] *= TOP_SPEED_MPS / max(self.speed_mps, TOP_SPEED_MPS)
        self.covariance = self.covariance - gain @ self.covariance[:2]
        self.seen_s = stamp_s
        self.sightings += 1
        self.missed_s = 0.0


class PeopleTracker:
    def __init__(self, half_width_m: float) -> None:
        self._near_m = NEAR_M + half_width_m
        self._tracks: list[_Track] = []
        self._ids = itertools.count()
        self._stamp_s = 0.0

    def update(
        self,
        stamp_s: float,
        sightings_m: Floats,
        doubtful: Sequence[bool],
        camera_m: Floats,
        in_view: Callable[[Floats], NDArray[np.bool_]],
    ) -> list[Person]:
        """Take one frame's sightings, in the odometry frame, and return everyone who is believed to be there.

        A doubtful sighting can continue a track, but neither start nor confirm one.
        """
        self._predict(stamp_s, in_view)
        sightings = [_sighting(point_m, camera_m, doubt) for point_m, doubt in zip(sightings_m, doubtful, strict=True)]
        confirmed = [track for track in self._tracks if track.is_confirmed]
        unconfirmed = [track for track in self._tracks if not track.is_confirmed]
        others = [sighting for sighting in _correct(confirmed, sightings, stamp_s) if sighting.may_start_track]
        self._tracks += [self._new_track(sighting, stamp_s) for sighting in _correct(unconfirmed, others, stamp_s)]
        return [
            Person(track.id, track.position_m.copy(), track.state[2:].copy(), PERSON_RADIUS_M, stamp_s - track.seen_s)
            for track in self._tracks
            if track.is_confirmed or np.linalg.norm(track.position_m - camera_m) < self._near_m
        ]

    def _predict(self, stamp_s: float, in_view: Callable[[Floats], NDArray[np.bool_]]) -> None:
        step_s = stamp_s - self._stamp_s
        self._stamp_s = stamp_s
        self._tracks = [track for track in self._tracks if track.is_remembered(stamp_s)]
        for track in self._tracks:
            track.predict(step_s, stamp_s)
            if in_view(track.position_m + _AROUND_M).all():
                track.missed_s += step_s

    def _new_track(self, sighting: _Sighting, stamp_s: float) -> _Track:
        covariance = np.eye(4) * FIRST_SPEED_MPS**2
        covariance[:2, :2] = sighting.covariance
        return _Track(next(self._ids), np.append(sighting.point_m, [0, 0]), covariance, stamp_s)


def _correct(tracks: Sequence[_Track], sightings: list[_Sighting], stamp_s: float) -> list[_Sighting]:
    """Give each track the sighting that suits it, if one does. Return the others."""
    if not (tracks and sightings):
        return sightings
    costs = np.array([[track.cost(sighting, stamp_s) for sighting in sightings] for track in tracks])
    taken = set()
    for row, column in zip(*linear_sum_assignment(costs.clip(max=MOST_SURPRISE)), strict=True):
        if costs[row, column] < NO_MATCH:
            tracks[row].correct(sightings[column], stamp_s)
            taken.add(column)
    return [sighting for index, sighting in enumerate(sightings) if index not in taken]
