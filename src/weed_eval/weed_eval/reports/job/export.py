"""Writes all the files of one job."""

import contextlib
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weed_core.boundary import boundary_from_text
from weed_core.errors import InputError
from weed_core.files import write_json
from weed_core.images import Pixels, encode_image
from weed_core.results import Results
from weed_eval.reports.day import logged_day
from weed_eval.reports.job import isoxml, record, shapefiles, tables
from weed_eval.reports.job.squares import Squares
from weed_eval.reports.pages import TEMPLATES, data_uri, write_page
from weed_treatment.log.store import FieldLog

OUTPUTS = (*tables.FILES, *record.FILES, *shapefiles.FILES, isoxml.FOLDER, "result.json", "report.html")
BLANK = 235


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
    job = log.job
    result = record.totals(log)
    spray_record = record.Record.of(log, result)
    boundary = boundary_from_text(job.boundary, "the field log") if job.boundary else None
    squares = Squares.of(log)
    to_spray = squares.to_spray(boundary if job.origin else None) if squares else None

    tables.write_tables(log, out)
    spray_record.write(out)
    if squares and to_spray is not None:
        shapefiles.write_shapefiles(squares, to_spray, job.details.dose_l_per_ha, bool(job.origin), out)
    isoxml.write_task_data(spray_record, boundary, squares if job.origin else None, to_spray, out)
    write_page(
        out / "report.html",
        TEMPLATES / "field.html.jinja",
        name=title,
        result=result,
        density=_density(squares) if squares else None,
        day=logged_day(log, log.events()),
    )
    write_json(out / "result.json", result)
    return result


def _density(squares: Squares) -> dict[str, Any]:
    """Ground that was neither covered nor weedy is left blank."""
    per_m2 = squares.weeds / squares.side_m**2
    most = max(float(per_m2.max()), 1.0)
    picture = _coloured(per_m2 / most)
    picture[squares.weeds + squares.covered_m2 == 0] = BLANK
    return {
        "picture": _png_uri(picture[::-1]),
        "scale": _png_uri(_coloured(np.linspace(0, 1, 256)[None])),
        "most": most,
        "side_m": squares.side_m,
        "width_m": squares.side_m * per_m2.shape[1],
    }


def _coloured(shares: np.ndarray) -> Pixels:
    return cv2.cvtColor(
        cv2.applyColorMap((255 - 255 * shares).astype(np.uint8), cv2.COLORMAP_INFERNO), cv2.COLOR_BGR2RGB
    )


def _png_uri(picture: Pixels) -> str:
    return data_uri(encode_image(np.ascontiguousarray(picture), ".png"), "image/png")
