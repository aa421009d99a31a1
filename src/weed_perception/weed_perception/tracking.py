"""People as constant-velocity Kalman tracks."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from weed_core.geometry import Floats
from weed_core.robot import Person

PERSON_RADIUS_M = 0.25
ACCELERATION_MPS2 = 1.2
TOP_SPEED_MPS = 3.0
GATE = 16.0  # Squared standard deviations.
CONFIRMED_SIGHTINGS = 3
NEAR_M = 1.5  # Closer than this, one sighting is enough.
UNCONFIRMED_MEMORY_S, MEMORY_S, PASSING_MEMORY_S = 0.25, 1.5, 4.0
PASSING_MPS, PASSING_M = 0.4, 2.5


@dataclass
class _Track:
    id: int
    state: Floats  # x, y, vx, vy
    covariance: Floats
    seen_s: float
    sightings: int = 1

    @property
    def confirmed(self) -> bool:
        return self.sightings >= CONFIRMED_SIGHTINGS

    def memory_s(self, camera_m: Floats) -> float:
        """Someone who walks close by is mostly out of view, and must not be forgotten before they have passed."""
        if not self.confirmed:
            return UNCONFIRMED_MEMORY_S
        passing = np.linalg.norm(self.state[2:]) > PASSING_MPS and np.linalg.norm(self.state[:2] - camera_m) < PASSING_M
        return PASSING_MEMORY_S if passing else MEMORY_S

    def predict(self, step_s: float) -> None:
        motion, push = np.eye(4) + step_s * np.eye(4, k=2), np.kron([[step_s**2 / 2], [step_s]], np.eye(2))
        self.state = motion @ self.state
        self.covariance = motion @ self.covariance @ motion.T + push @ push.T * ACCELERATION_MPS2**2

    def surprise(self, point: Floats, noise: Floats) -> float:
        error = point - self.state[:2]
        return float(error @ np.linalg.solve(self.covariance[:2, :2] + noise, error))

    def correct(self, point: Floats, noise: Floats, stamp_s: float) -> None:
        gain = self.covariance[:, :2] @ np.linalg.inv(self.covariance[:2, :2] + noise)
        self.state = self.state + gain @ (point - self.state[:2])
        self.state[2:] *= TOP_SPEED_MPS / max(float(np.linalg.norm(self.state[2:])), TOP_SPEED_MPS)
        self.covariance = self.covariance - gain @ self.covariance[:2]
        self.seen_s, self.sightings = stamp_s, self.sightings + 1


def _noise(offset_m: Floats) -> Floats:
    """One camera knows a bearing well, and a range less well the farther it is."""
    range_m = max(float(np.linalg.norm(offset_m)), 1e-6)
    along = np.outer(offset_m, offset_m) / range_m**2
    return along * (0.08 + 0.04 * range_m) ** 2 + (np.eye(2) - along) * 0.1**2


class PeopleTracker:
    def __init__(self) -> None:
        self._tracks: list[_Track] = []
        self._ids = itertools.count()
        self._stamp_s = 0.0

    def update(self, stamp_s: float, sightings_m: Floats, doubtful: Sequence[bool], camera_m: Floats) -> list[Person]:
        """Take one frame's sightings, in the odometry frame, and return everyone who is believed to be there.

        A doubtful sighting can continue a track, but not start one.
        """
        self._tracks = [track for track in self._tracks if stamp_s - track.seen_s <= track.memory_s(camera_m)]
        for track in self._tracks:
            track.predict(stamp_s - self._stamp_s)
        self._stamp_s = stamp_s
        unmatched = {index: (point, _noise(point - camera_m)) for index, point in enumerate(sightings_m)}
        pairs = [(track.surprise(*seen), index, track) for track in self._tracks for index, seen in unmatched.items()]
        for surprise, index, track in sorted(pairs, key=lambda pair: (not pair[2].confirmed, pair[0])):
            if surprise < GATE and index in unmatched and track.seen_s != stamp_s:
                track.correct(*unmatched.pop(index), stamp_s)
        for point, noise in (seen for index, seen in unmatched.items() if not doubtful[index]):
            covariance = np.eye(4)
            covariance[:2, :2] = noise
            self._tracks.append(_Track(next(self._ids), np.append(point, [0, 0]), covariance, stamp_s))
        return [
            Person(track.id, track.state[:2].copy(), track.state[2:].copy(), PERSON_RADIUS_M)
            for track in self._tracks
            if track.confirmed or np.linalg.norm(track.state[:2] - camera_m) < NEAR_M
        ]
