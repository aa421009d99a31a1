"""Finds a weed in the log again, so that none is treated twice."""

import math
from collections import deque
from collections.abc import Collection

import numpy as np

from weed_core.geometry import Floats
from weed_treatment.log.store import FieldLog, Weed
from weed_treatment.targets import WETTED

SAME_M = 0.05
RUNS_APART_M = 0.45, 2.0  # How far a restart is taken to move the map: at least, and at most.
VOTING_WEEDS = 12
LEAST_VOTES = 4
LEAST_VOTE_SHARE = 0.6
ALIGNED_SAME_M = 0.1
OTHER_PASS_S = 4.0


def _sprayed_first(weeds: list[Weed]) -> Weed | None:
    return min(weeds, key=lambda weed: weed.state not in WETTED, default=None)


class Recogniser:
    """A restart may shift the whole map. Until the weeds themselves show that shift, any treated one nearby counts."""

    def __init__(self, log: FieldLog) -> None:
        self._log = log
        self._last_earlier_id = log.last_weed_id
        self._offsets_m: deque[Floats] = deque(maxlen=VOTING_WEEDS)

    def find(self, weed: Weed, tracked_ids: Collection[int]) -> Weed | None:
        """Return the logged weed that this may be. Those that are tracked ahead of the boom are others."""
        return self._from_earlier_run(weed) or self.in_same_place(weed, tracked_ids)

    def in_same_place(self, weed: Weed, tracked_ids: Collection[int]) -> Weed | None:
        """One that was sprayed comes first. From another pass, it is seen from another side, and so farther off."""
        same_m = SAME_M + weed.radius_m / 2
        same = []
        for other in self._log.weeds_near(weed.x, weed.y, max(same_m, ALIGNED_SAME_M)):
            is_from_other_pass = other.state in WETTED and weed.stamp_s - other.stamp_s > OTHER_PASS_S
            is_near = math.hypot(other.x - weed.x, other.y - weed.y) < same_m
            if other.id not in tracked_ids and (is_near or is_from_other_pass):
                same.append(other)
        return _sprayed_first(same)

    def _from_earlier_run(self, weed: Weed) -> Weed | None:
        if not self._last_earlier_id:
            return None
        reach_m = float(np.clip(2 * (weed.error_m or 0), *RUNS_APART_M))
        near = self._log.weeds_near(weed.x, weed.y, reach_m)
        earlier = [other for other in near if (other.id or 0) <= self._last_earlier_id]
        if not earlier:
            return None
        offsets_m = np.array([(other.x - weed.x, other.y - weed.y) for other in earlier])
        self._offsets_m.append(offsets_m)
        shift_m = self._shift_m()
        if shift_m is None:
            return next((other for other in earlier if other.state in WETTED), None)
        apart_m = np.linalg.norm(offsets_m - shift_m, axis=1)
        same = [earlier[index] for index in apart_m.argsort() if apart_m[index] < ALIGNED_SAME_M]
        return _sprayed_first(same)

    def _shift_m(self) -> Floats | None:
        """Return the offset at which most of the last weeds have an earlier one, if only one offset does that."""
        candidates_m = np.vstack(self._offsets_m)
        votes = np.zeros(len(candidates_m), int)
        for offsets_m in self._offsets_m:
            votes += (np.linalg.norm(candidates_m[:, None] - offsets_m, axis=2) < SAME_M).any(axis=1)
        best_m: Floats = candidates_m[votes.argmax()]
        rivals = votes[np.linalg.norm(candidates_m - best_m, axis=1) > ALIGNED_SAME_M]
        needed = max(LEAST_VOTES, LEAST_VOTE_SHARE * len(self._offsets_m), 2 * rivals.max(initial=0))
        return best_m if votes.max() >= needed else None
