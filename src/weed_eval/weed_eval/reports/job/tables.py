"""A job's weeds, treatments and coverage as GeoJSON and CSV. Rows are streamed, so memory does not grow with them."""

import csv
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from weed_core.earth import Plane
from weed_core.geometry import Floats
from weed_treatment.log.store import FieldLog, mark_corners

CHUNK_ROWS = 20_000
DECIMALS = 8  # Of a degree: a millimetre.
QUERIES = {
    "weeds": "SELECT x, y, id, radius_m, confidence, state, stamp_s, error_m FROM weeds WHERE job = :job ORDER BY id",
    "treatments": (
        "SELECT x, y, weed_id, t.stamp_s, area_m2, dry_run, open_s FROM treatments t JOIN weeds ON id = weed_id "
        "WHERE job = :job"
    ),
    "coverage": (
        "SELECT x, y, yaw, width_m, stamp_s, dry_run, new_m2, cropped FROM coverage WHERE job = :job ORDER BY id"
    ),
}
FILES = tuple(f"{name}.{kind}" for name in QUERIES for kind in ("geojson", "csv"))
CLOSED_RING = [0, 1, 2, 3, 0]

type Place = Callable[[Floats], Floats]


def placing(log: FieldLog) -> Place:
    """Return what takes the log's metres to longitude and latitude, or leaves them if it is not on the earth."""
    return Plane(*log.job.origin).to_degrees if log.job.origin else np.asarray


def write_tables(log: FieldLog, out: Path) -> None:
    for name in QUERIES:
        _write_table(log, name, out, placing(log))


def _write_table(log: FieldLog, name: str, out: Path, place: Place) -> None:
    cursor = log.rows(QUERIES[name])
    columns = [column[0] for column in cursor.description[2:]]
    separator = ""
    with (out / f"{name}.csv").open("w", newline="") as table, (out / f"{name}.geojson").open("w") as features:
        writer = csv.writer(table)
        writer.writerow([*(("longitude", "latitude") if log.job.origin else ("x_m", "y_m")), *columns])
        features.write('{"type": "FeatureCollection", "features": [')
        while rows := cursor.fetchmany(CHUNK_ROWS):
            points = place(np.array([row[:2] for row in rows])).round(DECIMALS).tolist()
            writer.writerows([*point, *row[2:]] for point, row in zip(points, rows, strict=True))
            shapes = _polygons(rows, place) if name == "coverage" else _points(points)
            listed = [
                {"type": "Feature", "geometry": shape, "properties": dict(zip(columns, row[2:], strict=True))}
                for shape, row in zip(shapes, rows, strict=True)
            ]
            features.write(separator + json.dumps(listed)[1:-1])
            separator = ",\n"
        features.write("]}\n")


def _points(points: Sequence[list[float]]) -> list[dict[str, Any]]:
    return [{"type": "Point", "coordinates": point} for point in points]


def _polygons(marks: Sequence[Sequence[float]], place: Place) -> list[dict[str, Any]]:
    rings = place(mark_corners(marks)[:, CLOSED_RING]).round(DECIMALS).reshape(-1, 1, len(CLOSED_RING), 2)
    return [{"type": "Polygon", "coordinates": polygon} for polygon in rings.tolist()]
