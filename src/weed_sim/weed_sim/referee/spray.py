"""Where the spray really lands, from the true poses and from the outputs of the valve driver that users get."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from weed_core.geometry import Floats, Pose2, placed
from weed_core.robot import Pulse
from weed_sim.world.layout import Layout
from weed_treatment.settings import Boom
from weed_treatment.valves.driver import ValveDriver

LEAST_CROP_GAP_M = 0.05
TREATED_SHARE = 0.8
DOSED_SHARE = 0.5
ANOTHER_VISIT_S = 3.0


def _share_under(patches: Sequence[shapely.Geometry], weed: shapely.Polygon) -> float:
    return float(shapely.union_all(patches).intersection(weed).area / weed.area)


def _doses(patches: shapely.STRtree, times_s: Floats, weed: shapely.Polygon) -> int:
    """Count the visits on which most of a weed was wetted."""
    near = patches.query(weed)
    near = near[np.argsort(times_s[near])]
    visits = np.split(near, np.flatnonzero(np.diff(times_s[near]) > ANOTHER_VISIT_S) + 1)
    return sum(_share_under(patches.geometries[visit], weed) >= DOSED_SHARE for visit in visits)


def _are_between_rows(weeds: NDArray[np.object_], layout: Layout) -> NDArray[np.bool_]:
    """Mark the weeds that no row would touch if it had no gaps, and only its widest plants."""
    reach_m = layout.crops[:, 2].max(initial=0)
    return ~shapely.dwithin(weeds, shapely.MultiLineString(layout.rows), reach_m)


class Spray:
    """It stands in for the valves themselves: the driver calls `set`."""

    def __init__(self, boom: Boom, latency_s: float = 0.0, jitter_s: float = 0.0, seed: int = 0) -> None:
        self.boom = boom
        self.missed_m = np.empty((0, 2))  # The weeds that count and were not treated, as of `result`.
        self.driver = ValveDriver(boom.nozzles, self)
        self._latencies_s = max(latency_s - jitter_s, 0.0), latency_s + jitter_s
        self._rng = np.random.default_rng(seed)
        self._track: list[tuple[float, ...]] = []
        self._opened_s: dict[int, float] = {}
        self._spans: list[tuple[int, float, float]] = []  # A nozzle, and when it was driven open and closed.

    def set(self, opened: frozenset[int]) -> None:
        now_s = self.driver.now_s
        self._spans += [(nozzle, since_s, now_s) for nozzle, since_s in self._opened_s.items() if nozzle not in opened]
        self._opened_s = {nozzle: self._opened_s.get(nozzle, now_s) for nozzle in opened}

    def close(self) -> None:
        self.set(frozenset())

    def move(self, stamp_s: float, pose: Pose2) -> None:
        if self.boom.nozzles:
            self._track.append((stamp_s, *pose))

    def command(self, stamp_s: float, pulses: Sequence[Pulse], earliest_s: float = 0.0) -> None:
        """Bring a message with that stamp to the driver. None overtakes another."""
        arrival_s = max(stamp_s + self._rng.uniform(*self._latencies_s), earliest_s, self.driver.now_s)
        self.driver.run_until(arrival_s)
        self.driver.command(stamp_s, pulses, arrival_s)

    def patches(self) -> list[Floats]:
        """Return the corners of the ground that each opening wetted."""
        if not self._track:
            return []
        boom = self.boom
        times_s, x, y, yaw = np.transpose(self._track)
        self.driver.run_until(max(times_s[-1], self.driver.now_s))
        self.close()
        axes = x, y, np.unwrap(yaw)
        patches = []
        for nozzle, *span_s in self._spans:
            sides_m = (nozzle + np.array([0, 1]) - boom.nozzles / 2) * boom.spacing_m
            poses = np.column_stack([np.interp(np.add(span_s, boom.valve_lag_s), times_s, axis) for axis in axes])
            patches.append(placed(poses, np.column_stack([[boom.forward_m] * 2, sides_m]))[[0, 1, 3, 2]])
        return patches

    @property
    def open_s(self) -> float:
        return sum(closed_s - opened_s for _, opened_s, closed_s in self._spans)

    def wet(self) -> shapely.Geometry:
        return shapely.union_all(self._wetted())

    def _wetted(self) -> list[shapely.Geometry]:
        return [shapely.MultiPoint(corners).convex_hull.buffer(0) for corners in self.patches()]

    def result(self, layout: Layout) -> dict[str, Any]:
        assert layout.area is not None
        wet = self.wet()
        weeds, crops = (shapely.buffer(shapely.points(p[:, :2]), p[:, 2]) for p in (layout.weeds, layout.crops))
        canopy = shapely.union_all(crops)
        patches = shapely.STRtree(self._wetted())
        times_s = np.array([opened_s for _, opened_s, _ in self._spans])
        shares = np.array([_share_under(patches.geometries[patches.query(weed)], weed) for weed in weeds])
        is_treated = shares >= TREATED_SHARE
        is_near_crop = shapely.dwithin(weeds, canopy, LEAST_CROP_GAP_M)
        is_between_rows = _are_between_rows(weeds, layout) & ~is_near_crop
        self.missed_m = layout.weeds[~is_treated & ~is_near_crop, :2]
        return {
            "weeds_total": int((~is_near_crop).sum()),
            "weeds_treated": int((is_treated & ~is_near_crop).sum()),
            "weeds_near_crop": int(is_near_crop.sum()),
            "weeds_near_crop_treated": int((is_treated & is_near_crop).sum()),
            "weeds_between_rows": int(is_between_rows.sum()),
            "weeds_between_rows_treated": int((is_treated & is_between_rows).sum()),
            "weeds_sprayed_twice": sum(_doses(patches, times_s, weed) > 1 for weed in weeds),
            "valve_s": self.open_s,
            "crop_sprayed_fraction": wet.intersection(canopy).area / canopy.area if len(crops) else 0.0,
            "ground_sprayed_fraction": wet.area / layout.area.area,
            "sprayed_m2": wet.area,
            "sprayed_outside_m2": wet.difference(layout.boundary).area if layout.boundary else 0.0,
        }
