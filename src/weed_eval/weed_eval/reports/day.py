"""What a report says of a bad day: each stop, the fix's quality, and a map of the weeds that were missed, and why."""

import bisect
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from weed_core.boundary import boundary_from_text
from weed_core.earth import Plane
from weed_core.geometry import Floats
from weed_core.gnss import SIGMAS_IN_ERROR, fix_from_message
from weed_core.timeline import Event, Kind, Timeline
from weed_treatment.log.store import FieldLog, Weed
from weed_treatment.targets import State

MOST_EVENTS = 300
MOST_MISSED = 3000
MOST_POINTS = 3000
MARGIN_M = 0.5
SHUT_SLACK_S = 0.5
COLOURS = "#d9443a", "#d98a2b", "#7a3fc4", "#0b8f9e", "#c72d92", "#5c6b00", "#333333"
EXPLANATIONS = {
    State.NEAR_CROP: "It stood too near a crop.",
    State.NEAR_BOUNDARY: "It stood too near the boundary or a no-spray zone.",
    State.UNTRUSTED: "No rows were in view, and the model was not trusted.",
    State.PARTLY_TREATED: "The spray wetted only part of it.",
    State.WAITING: "The boom never came over it.",
    State.MISSED: "It was beside the boom, or was seen too late.",
    State.UNCONFIRMED: "The robot was switched off as it was sprayed.",
}

type Missed = tuple[float, float, str]  # A place, and the cause.


class Diary:
    """Collects the events and the fixes' errors from recorded messages."""

    ROLES = "diagnostics", "nozzles", "fix"

    def __init__(self) -> None:
        self.errors_m: list[float] = []
        self._timeline = Timeline()

    def hear(self, role: str, message: Any, now_s: float) -> None:
        if role == "diagnostics":
            self._timeline.hear_diagnostics(message, now_s)
        elif role == "nozzles":
            self._timeline.hear_nozzles(message, now_s)
        elif role == "fix":
            self._timeline.hear_fix(message, now_s)
            if fix := fix_from_message(message):
                self.errors_m.append(SIGMAS_IN_ERROR * fix.sigma_m)

    def finish(self) -> list[Event]:
        return self._timeline.take_changed()


@dataclass
class Day:
    """For day.html.jinja. Times are shown from `start_s`, and places are in one frame."""

    events: Sequence[Event]
    start_s: float
    errors_m: Sequence[float] = ()
    track_m: Floats = field(default_factory=lambda: np.empty((0, 2)))
    boundary: shapely.Geometry | None = None
    missed: Sequence[Missed] = ()
    missed_count: int = 0

    @property
    def shown_events(self) -> Sequence[Event]:
        """The first and the last, if there are too many."""
        if len(self.events) <= MOST_EVENTS:
            return self.events
        return [*self.events[: MOST_EVENTS // 2], *self.events[-MOST_EVENTS // 2 :]]

    def position_errors_m(self) -> list[float]:
        """The median and the worst."""
        return np.percentile(self.errors_m, [50, 100]).tolist() if len(self.errors_m) else []

    def causes(self) -> dict[str, tuple[str, int]]:
        """Each cause's colour and count, the commonest first."""
        counts = Counter(cause for _, _, cause in self.missed).most_common()
        return {cause: (COLOURS[min(rank, len(COLOURS) - 1)], count) for rank, (cause, count) in enumerate(counts)}

    def drawing(self) -> dict[str, Any] | None:
        rings = [] if self.boundary is None else shapely.get_rings(shapely.get_parts(self.boundary))
        rings_m = [shapely.get_coordinates(ring) for ring in rings]
        points_m = np.vstack([self.track_m, *rings_m, np.reshape([each[:2] for each in self.missed], (-1, 2))])
        if len(self.track_m) < 2:
            return None
        low_m = points_m.min(axis=0) - MARGIN_M
        high_m = points_m.max(axis=0) + MARGIN_M
        return {
            "view_box": [low_m[0], -high_m[1], *(high_m - low_m)],
            "unit_m": float((high_m - low_m).max()) / 400,
            "rings": [svg_points(ring_m) for ring_m in rings_m],
            "track": svg_points(self.track_m[:: math.ceil(len(self.track_m) / MOST_POINTS)]),
        }


def svg_points(points_m: Iterable[Sequence[float]] | Floats) -> str:
    return " ".join(f"{x:.3f},{y:.3f}" for x, y in points_m)


class Explainer:
    """Says why a logged weed was not treated."""

    def __init__(self, events: Sequence[Event]) -> None:
        self._shut = sorted((event for event in events if event.kind is Kind.NOZZLES), key=lambda event: event.start_s)

    def __call__(self, weed: Weed) -> str | None:
        if weed.state not in EXPLANATIONS:
            return None
        after = bisect.bisect(self._shut, weed.stamp_s, key=lambda event: event.start_s)
        was_shut = after > 0 and self._shut[after - 1].end_s + SHUT_SLACK_S >= weed.stamp_s
        if was_shut and weed.state in (State.MISSED, State.PARTLY_TREATED):
            return f"The nozzles were shut. {self._shut[after - 1].reason}"
        return EXPLANATIONS[State(weed.state)]


def logged_day(log: FieldLog, events: Sequence[Event]) -> Day:
    """Return a job's day in the frame of its log."""
    job = log.job
    track = np.array(log.rows("SELECT x, y, error_m FROM track WHERE job = :job ORDER BY id").fetchall(), float)
    track = track.reshape(-1, 3)
    day = Day(events, job.first_s or 0.0, track[np.isfinite(track[:, 2]), 2].tolist(), track[:, :2])
    if job.boundary and job.origin:
        boundary = boundary_from_text(job.boundary, "the field log")
        plane = Plane(*job.origin)
        day.boundary = shapely.transform(boundary.spray_shape, lambda m: plane.to_metres(boundary.plane.to_degrees(m)))

    explain = Explainer(events)
    untreated = f"FROM weeds WHERE job = :job AND state IN ({', '.join(f'{state.value!r}' for state in EXPLANATIONS)})"
    weeds = map(Weed._make, log.rows(f"SELECT {', '.join(Weed._fields)} {untreated} LIMIT {MOST_MISSED}"))
    day.missed = [(weed.x, weed.y, explain(weed) or "") for weed in weeds]
    (day.missed_count,) = log.rows(f"SELECT count(*) {untreated}").fetchone()
    return day
