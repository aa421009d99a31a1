"""A job's work summed in squares, for the maps that other machines read."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from weed_core.boundary import Boundary
from weed_core.geometry import Floats
from weed_eval.reports.job.tables import CHUNK_ROWS, placing
from weed_treatment.log.store import FieldLog
from weed_treatment.targets import State

MOST_SIDE = 300
HECTARE_M2 = 10_000.0
_WEEDS = f"SELECT x, y, 1, state != '{State.TREATED}' FROM weeds WHERE job = :job"
_SPRAY = (
    "SELECT x, y, area_m2, total(open_s) FROM treatments JOIN weeds ON id = weed_id WHERE job = :job AND NOT dry_run"
)
_COVERAGE = "SELECT x, y, new_m2 FROM coverage WHERE job = :job"
_EVERYWHERE = "(SELECT x, y FROM weeds WHERE job = :job UNION ALL SELECT x, y FROM coverage WHERE job = :job)"


@dataclass(frozen=True)
class Squares:
    """Planes of [row, column], from the south-west `corner`. That and a square's `size` are in degrees or metres."""

    corner: Floats
    size: Floats
    side_m: float
    weeds: Floats
    untreated: Floats
    sprayed_m2: Floats
    litres: Floats
    covered_m2: Floats

    @classmethod
    def of(cls, log: FieldLog) -> Self | None:
        """Return None for an empty job. Squares are 1 m wide, or wider in a large field."""
        bounds_m = log.rows(f"SELECT min(x), min(y), max(x), max(y) FROM {_EVERYWHERE}").fetchone()
        if bounds_m[0] is None:
            return None
        low_m, high_m = np.reshape(bounds_m, (2, 2))
        side_m = float(max(1, math.ceil((high_m - low_m).max() / MOST_SIDE)))
        place = placing(log)
        corners = place(np.array([low_m, [low_m[0], high_m[1]], high_m, [high_m[0], low_m[1]], low_m + side_m]))
        size = corners[4] - corners[0]
        corner = corners[:4].min(axis=0) - size / 2
        columns, rows = ((corners[:4].max(axis=0) - corner) / size).astype(int) + 1

        def summed(query: str) -> Floats:
            cursor = log.rows(query)
            planes = np.zeros((len(cursor.description) - 2, rows, columns))
            while chunk := cursor.fetchmany(CHUNK_ROWS):
                values = np.array(chunk, float)
                cells = ((place(values[:, :2]) - corner) / size).astype(int).clip(0, [columns - 1, rows - 1])
                for plane, column in zip(planes, values[:, 2:].T, strict=True):
                    np.add.at(plane, (cells[:, 1], cells[:, 0]), column)
            return planes

        weeds, untreated = summed(_WEEDS)
        sprayed_m2, open_s = summed(f"{_SPRAY} GROUP BY weed_id")
        litres = open_s * (log.use.litres / log.use.valve_s if log.use.valve_s else 0.0)
        return cls(corner, size, side_m, weeds, untreated, sprayed_m2, litres, *summed(_COVERAGE))

    @property
    def litres_per_ha(self) -> Floats:
        return self.litres / self.side_m**2 * HECTARE_M2

    def boxes(self, wanted: np.ndarray) -> Floats:
        """Return the west, south, east and north of the marked squares, row by row."""
        low = self.corner + np.argwhere(wanted)[:, ::-1] * self.size
        return np.hstack([low, low + self.size])

    def to_spray(self, boundary: Boundary | None) -> np.ndarray:
        """Mark the squares with weeds that lie wholly where spraying is allowed."""
        wanted = self.weeds > 0
        if boundary:
            allowed = shapely.transform(boundary.spray_shape, boundary.plane.to_degrees)
            shapely.prepare(allowed)
            wanted[wanted] = shapely.contains(allowed, shapely.box(*self.boxes(wanted).T))
        return wanted
