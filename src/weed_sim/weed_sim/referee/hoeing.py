"""What a hoe's blades really cut, from the true poses and from the commands that safety let through."""

import math
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import shapely

from weed_core.geometry import Floats, Pose2
from weed_sim.world.layout import Layout
from weed_treatment.settings import Hoe

SHIFT_MPS = 0.25
SILENCE_S = 0.3


class _Command(NamedTuple):
    acts_s: float
    lowered: bool
    shift_m: float


class Hoeing:
    """The bar follows each command after its lag, shifts at a limited speed, and lifts when commands stop."""

    def __init__(self, hoe: Hoe) -> None:
        self._hoe = hoe
        self._commands: deque[_Command] = deque()
        self._track: list[tuple[float, Pose2]] = []

    def command(self, stamp_s: float, lowered: bool, shift_m: float) -> None:
        self._commands.append(_Command(stamp_s + self._hoe.lag_s, lowered, shift_m))

    def move(self, stamp_s: float, pose: Pose2) -> None:
        if self._hoe.blades:
            self._track.append((stamp_s, pose))

    def cut(self) -> shapely.Geometry:
        """Return the ground that the blades went through."""
        waiting = deque(self._commands)
        command = _Command(-math.inf, False, 0.0)
        shift_m = 0.0
        last_s = 0.0
        last_edges_m: Floats | None = None
        strokes = []
        for stamp_s, pose in self._track:
            while waiting and waiting[0].acts_s <= stamp_s:
                command = waiting.popleft()
            most_m = SHIFT_MPS * (stamp_s - last_s)
            shift_m += float(np.clip(command.shift_m - shift_m, -most_m, most_m))
            is_down = command.lowered and stamp_s - command.acts_s < SILENCE_S
            edges_m = self._edges_m(pose, shift_m) if is_down else None
            if edges_m is not None and last_edges_m is not None:
                strokes += list(shapely.convex_hull(shapely.multipoints(np.hstack([last_edges_m, edges_m]))))
            last_s = stamp_s
            last_edges_m = edges_m
        return shapely.union_all(strokes)

    def result(self, layout: Layout) -> dict[str, Any]:
        """A crop is touched anywhere on its leaves. A weed is cut at its stem."""
        cut = self.cut()
        shapely.prepare(cut)
        touched = shapely.dwithin(cut, shapely.points(layout.crops[:, :2]), layout.crops[:, 2])
        return {
            "crops_hoed": int(touched.sum()),
            "weeds_cut": int(shapely.contains_xy(cut, *layout.weeds[:, :2].T).sum()),
            "weeds_in_field": len(layout.weeds),
            "ground_hoed_fraction": cut.intersection(layout.area).area / layout.area.area if layout.area else 0.0,
        }

    def _edges_m(self, pose: Pose2, shift_m: float) -> Floats:
        """Return both ends of each blade."""
        hoe = self._hoe
        middles_m = (np.arange(hoe.blades) - (hoe.blades - 1) / 2) * hoe.spacing_m + shift_m
        lefts_m = np.add.outer(middles_m, [-hoe.blade_width_m / 2, hoe.blade_width_m / 2])
        return pose.apply(np.dstack([np.full_like(lefts_m, hoe.forward_m), lefts_m]))
