"""A field log as GeoJSON, CSV and a report. Rows are streamed, so memory does not grow with the log."""

import contextlib
import csv
import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weed_core.earth import Plane
from weed_core.errors import InputError
from weed_core.files import write_json
from weed_core.geometry import Floats
from weed_core.images import encode_image
from weed_core.results import Results
from weed_eval.reports.pages import data_uri, write_page
from weed_treatment.log.store import FieldLog, mark_corners

CHUNK_ROWS = 20_000
MAP_CELLS = 160
_TABLES = {
    "weeds": "SELECT x, y, id, radius_m, confidence, state, stamp_s, error_m FROM weeds WHERE job = :job ORDER BY id",
    "treatments": (
        "SELECT x, y, weed_id, t.stamp_s, area_m2, dry_run, open_s FROM treatments t JOIN weeds ON id = weed_id "
        "WHERE job = :job"
    ),
    "coverage": (
        "SELECT x, y, yaw, width_m, stamp_s, dry_run, new_m2, cropped FROM coverage WHERE job = :job ORDER BY id"
    ),
}
_CLOSED_RING = [0, 1, 2, 3, 0]
OUTPUTS = (*(f"{name}.{kind}" for name in _TABLES for kind in ("geojson", "csv")), "result.json", "report.html")


def _write_table(log: FieldLog, name: str, out: Path, place: Callable[[Floats], Floats], axes: list[str]) -> None:
    cursor, separator = log.rows(_TABLES[name]), ""
    names = [column[0] for column in cursor.description[2:]]
    with (out / f"{name}.csv").open("w", newline="") as table, (out / f"{name}.geojson").open("w") as features:
        writer = csv.writer(table)
        writer.writerow([*axes, *names])
        features.write('{"type": "FeatureCollection", "features": [')
        while rows := cursor.fetchmany(CHUNK_ROWS):
            points = place(np.array([row[:2] for row in rows])).round(8).tolist()
            writer.writerows([*point, *row[2:]] for point, row in zip(points, rows, strict=True))
            kind, shapes = (
                ("Polygon", place(mark_corners(rows)[:, _CLOSED_RING]).round(8).reshape(-1, 1, 5, 2).tolist())
                if name == "coverage"
                else ("Point", points)
            )
            listed = [
                {
                    "type": "Feature",
                    "geometry": {"type": kind, "coordinates": shape},
                    "properties": dict(zip(names, row[2:], strict=True)),
                }
                for shape, row in zip(shapes, rows, strict=True)
            ]
            features.write(separator + json.dumps(listed)[1:-1])
            separator = ",\n"
        features.write("]}\n")


def _density(log: FieldLog) -> dict[str, Any] | None:
    """Count weeds in squares. Ground that was neither covered nor weedy is left clear."""
    both = "(SELECT x, y FROM weeds WHERE job = :job UNION ALL SELECT x, y FROM coverage WHERE job = :job)"
    left, right, bottom, top = log.rows(f"SELECT min(x), max(x), min(y), max(y) FROM {both}").fetchone()
    if left is None:
        return None
    side_m = float(max(1, math.ceil(max(right - left, top - bottom) / MAP_CELLS)))
    counts = np.zeros((2, int((top - bottom) / side_m) + 1, int((right - left) / side_m) + 1))
    for plane, table in zip(counts, ("weeds", "coverage"), strict=True):
        cell = f"CAST((x - {left!r}) / {side_m} AS INT), CAST((y - {bottom!r}) / {side_m} AS INT)"
        for column, row, count in log.rows(f"SELECT {cell}, count(*) FROM {table} WHERE job = :job GROUP BY 1, 2"):
            plane[min(row, len(plane) - 1), min(column, plane.shape[1] - 1)] += count
    density = counts[0] / side_m**2
    most = max(float(density.max()), 1.0)
    picture = cv2.applyColorMap((255 - 255 * density / most).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1].copy()
    picture[counts.sum(0) == 0] = 235
    scale = cv2.applyColorMap(np.arange(255, -1, -1, dtype=np.uint8)[None], cv2.COLORMAP_INFERNO)[..., ::-1]
    pictures = [data_uri(encode_image(np.ascontiguousarray(p), ".png"), "image/png") for p in (picture[::-1], scale)]
    return {
        "picture": pictures[0],
        "scale": pictures[1],
        "most": most,
        "side_m": side_m,
        "width_m": side_m * density.shape[1],
    }


def totals(log: FieldLog) -> dict[str, Any]:
    """A job that has any real work is judged on that alone, and one with any crop on its cropped ground."""
    states = dict(log.rows("SELECT state, count(*) FROM weeds WHERE job = :job GROUP BY state"))
    (dry_run,) = log.rows("SELECT coalesce(min(dry_run), 0) FROM coverage WHERE job = :job").fetchone()
    judged = f"job = :job AND dry_run = {int(dry_run)}"
    areas = f"SELECT total(new_m2), total(new_m2 * cropped) FROM coverage WHERE {judged}"
    driven_m2, cropped_m2 = log.rows(areas).fetchone()
    covered_m2 = cropped_m2 or driven_m2
    (sprayed_m2,) = log.rows(
        f"SELECT total(area_m2) FROM treatments JOIN weeds ON id = weed_id WHERE {judged}"
    ).fetchone()
    return {
        "job": log.job.id,
        "jobs": len(log.jobs()),
        "frame": "WGS 84" if log.job.origin else "odom",
        "weeds": sum(states.values()),
        "states": states,
        "dry_run": bool(dry_run),
        "covered_m2": covered_m2,
        "sprayed_m2": sprayed_m2,
        "herbicide_saved_fraction": 1 - sprayed_m2 / covered_m2 if covered_m2 else None,
    }


def export(path: Path, out: Path, overwrite: bool, job: int | None = None) -> dict[str, Any]:
    """Without a number, take the newest job in which anything happened."""
    with contextlib.closing(FieldLog(path, read_only=True)) as log:
        jobs = {each.id: each for each in log.jobs()}
        if job is not None and job not in jobs:
            raise InputError(f"{path} has no job {job}. Its last is {log.job.id}.")
        if job is not None:
            log.job = jobs[job]
        elif log.is_empty:
            log.job = jobs.get(log.job.id - 1, log.job)
        with Results(out, OUTPUTS, overwrite, [path]).staged() as folder:
            return _export(log, path.name, folder)


def _export(log: FieldLog, title: str, out: Path) -> dict[str, Any]:
    origin = log.job.origin
    for name in _TABLES:
        _write_table(
            log,
            name,
            out,
            Plane(*origin).to_degrees if origin else np.asarray,
            ["longitude", "latitude"] if origin else ["x_m", "y_m"],
        )
    result = totals(log)
    write_page(
        out / "report.html",
        Path(__file__).parents[1] / "templates" / "field.html.jinja",
        name=title,
        result=result,
        density=_density(log),
    )
    write_json(out / "result.json", result)
    return result
