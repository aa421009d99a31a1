"""The spray record, with the fields that the annex of the EU's Regulation 2023/564 asks of a treated area."""

import csv
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np

from weed_core.jobs import JobDetails
from weed_core.timeline import FIRST_REAL_TIME_S
from weed_eval.reports.job.squares import HECTARE_M2
from weed_eval.reports.job.tables import placing
from weed_eval.reports.pages import TEMPLATES, write_page
from weed_treatment.log.store import FieldLog

FILES = "record.csv", "record.html"
FORMULA_MARKS = "=", "+", "-", "@"
LABELS = {
    "job": "Job",
    "type_of_use": "Type of use",
    "date": "Date",
    "start_time": "Start",
    "end_date": "Date of the end",
    "end_time": "End",
    "field": "Field",
    "parcel": "Parcel number",
    "longitude": "Longitude of its middle",
    "latitude": "Latitude of its middle",
    "crop": "Crop",
    "crop_code": "EPPO code",
    "growth_stage": "BBCH stage",
    "area_ha": "Area worked, ha",
    "sprayed_ha": "Area wetted, ha",
    "product": "Product",
    "authorisation": "Authorisation number",
    "dose_l_per_ha": "Dose on the wetted area, l/ha",
    "product_l": "Product used, l",
    "litres": "Spray liquid used, l",
    "operator": "Operator",
}


def totals(log: FieldLog) -> dict[str, Any]:
    """A job that has any real work is judged on that alone, and one with any crop on its cropped ground."""
    states = dict(log.rows("SELECT state, count(*) FROM weeds WHERE job = :job GROUP BY state"))
    (dry_run,) = log.rows("SELECT coalesce(min(dry_run), 0) FROM coverage WHERE job = :job").fetchone()
    judged = f"job = :job AND dry_run = {int(dry_run)}"
    areas = f"SELECT total(new_m2), total(new_m2 * cropped) FROM coverage WHERE {judged}"
    driven_m2, cropped_m2 = log.rows(areas).fetchone()
    covered_m2 = cropped_m2 or driven_m2
    sprayed = f"SELECT total(area_m2) FROM treatments JOIN weeds ON id = weed_id WHERE {judged}"
    (sprayed_m2,) = log.rows(sprayed).fetchone()
    return {
        "job": log.job.id,
        "jobs": len(log.jobs()),
        "frame": "WGS 84" if log.job.origin else "odom",
        "weeds": sum(states.values()),
        "states": states,
        "dry_run": bool(dry_run),
        "covered_m2": covered_m2,
        "sprayed_m2": sprayed_m2,
        "litres": log.use.litres if log.job.details.nozzle_flow_l_per_min else None,
        "herbicide_saved_fraction": 1 - sprayed_m2 / covered_m2 if covered_m2 else None,
    }


@dataclass(frozen=True)
class Record:
    """What is not known is None. Times are in this machine's zone."""

    job: int
    details: JobDetails
    dry_run: bool
    start: datetime | None
    end: datetime | None
    middle: list[float] | None
    covered_m2: float
    sprayed_m2: float
    litres: float | None

    @classmethod
    def of(cls, log: FieldLog, sums: dict[str, Any]) -> Self:
        """`sums` are the job's `totals`."""
        worked = f"FROM coverage WHERE job = :job AND dry_run = {int(sums['dry_run'])}"
        first_s, last_s, *middle_m = log.rows(f"SELECT min(stamp_s), max(stamp_s), avg(x), avg(y) {worked}").fetchone()
        is_placed = log.job.origin and first_s is not None
        return cls(
            log.job.id,
            log.job.details,
            sums["dry_run"],
            time_of_day(log, first_s),
            time_of_day(log, last_s),
            placing(log)(np.array([middle_m]))[0].round(6).tolist() if is_placed else None,
            sums["covered_m2"],
            0.0 if sums["dry_run"] else sums["sprayed_m2"],
            sums["litres"],
        )

    def values(self) -> dict[str, str]:
        """Return the text under each key of LABELS."""
        dose = self.details.dose_l_per_ha
        values = self.details.model_dump() | {
            "job": self.job,
            "type_of_use": "Dry run: nothing was applied" if self.dry_run else "Spot treatment of an agricultural area",
            "area_ha": self.covered_m2 / HECTARE_M2,
            "sprayed_ha": self.sprayed_m2 / HECTARE_M2,
            "dose_l_per_ha": dose or None,
            "product_l": dose * self.sprayed_m2 / HECTARE_M2 if dose else None,
            "litres": self.litres,
        }
        if self.start and self.end:
            values |= {"date": self.start.date(), "start_time": self.start.timetz()}
            values |= {"end_date": self.end.date(), "end_time": self.end.timetz()}
        if self.middle:
            values["longitude"], values["latitude"] = self.middle
        return {key: _text(values.get(key)) for key in LABELS}

    def write(self, out: Path) -> None:
        values = self.values()
        typed = {key: _defused(text) for key, text in self.details if isinstance(text, str)}
        with (out / "record.csv").open("w", newline="", encoding="utf-8-sig") as file:  # Excel needs the mark.
            writer = csv.DictWriter(file, LABELS)
            writer.writeheader()
            writer.writerow(values | typed)
        write_page(out / "record.html", TEMPLATES / "record.html.jinja", values=values, labels=LABELS)


def time_of_day(log: FieldLog, stamp_s: float | None) -> datetime | None:
    if stamp_s is None or (time_s := stamp_s + log.use.clock_offset_s) < FIRST_REAL_TIME_S:
        return None
    return datetime.fromtimestamp(int(time_s)).astimezone()


def _text(value: Any) -> str:
    if isinstance(value, float):
        return np.format_float_positional(value, precision=6, trim="-")
    return "" if value is None else str(value)


def _defused(text: str) -> str:
    """A spreadsheet would run a text that begins like a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_MARKS) else text
