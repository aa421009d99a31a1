"""The rows of a field log. Positions are metres east and north of a job's origin, or else in odometry's frame."""

import contextlib
import math
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2
from weed_core.jobs import JobDetails
from weed_core.timeline import Event, Kind
from weed_treatment.log import files, schema

MINUTE_S = 60.0
_CORNERS = np.array([[1, -1], [1, 1], [-1, 1], [-1, -1]]) / 2


@dataclass(frozen=True)
class Job:
    """One visit to one field. `boundary` is GeoJSON, and `origin` a longitude and a latitude."""

    id: int = 0
    details: JobDetails = field(default_factory=JobDetails)
    boundary: str = ""
    ordered: bool = False
    first_s: float | None = None
    last_s: float | None = None
    origin: tuple[float, float] | None = None


class Use(NamedTuple):
    """What a job has taken. `clock_offset_s` turns its stamps into the time of day, as a simulation needs."""

    valve_s: float = 0.0
    litres: float = 0.0
    clock_offset_s: float = 0.0


class Weed(NamedTuple):
    """`id` is None until it is saved, and `error_m` while it is not on the earth."""

    id: int | None
    x: float
    y: float
    error_m: float | None
    radius_m: float
    confidence: float
    state: str
    stamp_s: float


class Mark(NamedTuple):
    """The ground that the boom covered in one step. `new_m2` is what no earlier mark had."""

    x: float
    y: float
    yaw: float
    width_m: float
    new_m2: float
    cropped: bool
    stamp_s: float
    dry_run: bool

    def corners_m(self) -> Floats:
        return mark_corners([self]).reshape(-1, 2)


def mark_corners(marks: Sequence[Sequence[float]]) -> Floats:
    """Take rows that begin with x, y, yaw and width. Return the four corners of each, anticlockwise."""
    x, y, yaw, width_m = np.reshape([mark[:4] for mark in marks], (-1, 4)).T[..., None]
    ahead_m = _CORNERS[:, 0] * schema.COVERAGE_STEP_M
    left_m = _CORNERS[:, 1] * width_m
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.stack([x + cos * ahead_m - sin * left_m, y + sin * ahead_m + cos * left_m], axis=-1)


class FieldLog:
    """Reads and writes one `job`, at first the newest. Nothing is kept until `commit`, which waits for the disk."""

    def __init__(self, path: Path | None, read_only: bool = False) -> None:
        with contextlib.ExitStack() as closing:
            try:
                if path is None:
                    self._db = closing.enter_context(contextlib.closing(sqlite3.connect(":memory:")))
                    schema.create(self._db)
                else:
                    self._db = (files.snapshot if read_only else files.open_for_writing)(path, closing)
                jobs = self.jobs()
            except (sqlite3.Error, OSError, ValidationError) as error:
                cause = "is damaged" if "malformed" in str(error) else "cannot be opened"
                raise InputError(f"The field log {path} {cause}: {error}.") from error
            self._closing = closing.pop_all()
        self.job = jobs[-1] if jobs else Job()

    def jobs(self) -> list[Job]:
        query = "SELECT id, details, boundary, ordered, first_s, last_s, longitude, latitude FROM jobs ORDER BY id"
        return [
            Job(
                number, JobDetails.model_validate_json(details), boundary, bool(ordered), first_s, last_s, _pair(origin)
            )
            for number, details, boundary, ordered, first_s, last_s, *origin in self._db.execute(query)
        ]

    def begin_job(self, details: JobDetails, boundary: str, stamp_s: float, ordered: bool) -> None:
        """A job in which nothing happened gives way to the new one."""
        self._save_job_time()
        number = self.job.id + 1 if self.job.id == 0 or not self.is_empty else self.job.id
        for table in ("use", "track", "events"):
            self._db.execute(f"DELETE FROM {table} WHERE job = ?", [number])
        values = [number, details.model_dump_json(), boundary, ordered, stamp_s, stamp_s]
        self._db.execute("INSERT OR REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", values)
        self.job = Job(number, details, boundary, ordered, stamp_s, stamp_s)

    def amend_job(self, details: JobDetails, boundary: str, ordered: bool) -> None:
        """Litres that went uncounted for want of a flow are counted now."""
        if not self.job.details.nozzle_flow_l_per_min:
            query = "UPDATE use SET litres = valve_s * ? WHERE job = ?"
            self._db.execute(query, [details.nozzle_flow_l_per_min / MINUTE_S, self.job.id])
        query = "UPDATE jobs SET details = ?, boundary = ?, ordered = ? WHERE id = ?"
        self._db.execute(query, [details.model_dump_json(), boundary, ordered, self.job.id])
        self.job = replace(self.job, details=details, boundary=boundary, ordered=ordered)

    @property
    def use(self) -> Use:
        return Use(*self.rows("SELECT valve_s, litres, clock_offset_s FROM use WHERE job = :job").fetchone() or ())

    @property
    def tank_used_l(self) -> float:
        """Since it was last filled, by all jobs."""
        return float(self.rows("SELECT total(used_l) FROM tank").fetchone()[0])

    def set_clock_offset(self, offset_s: float) -> None:
        """Only the first counts."""
        self._db.execute("INSERT OR IGNORE INTO use VALUES (?, 0, 0, ?)", [self.job.id, offset_s])

    def add_valve_time(self, valve_s: float) -> None:
        """Take the time for which valves were open, summed over the nozzles."""
        litres = valve_s * self.job.details.nozzle_flow_l_per_min / MINUTE_S
        self.set_clock_offset(0.0)
        query = "UPDATE use SET valve_s = valve_s + ?, litres = litres + ? WHERE job = ?"
        self._db.execute(query, [valve_s, litres, self.job.id])
        self._db.execute("INSERT OR REPLACE INTO tank VALUES (1, ?)", [self.tank_used_l + litres])

    def refill(self) -> None:
        self._db.execute("DELETE FROM tank")

    def weeds(self) -> Iterator[Weed]:
        return map(Weed._make, self.rows(f"SELECT {', '.join(Weed._fields)} FROM weeds WHERE job = :job"))

    def marks(self) -> Iterator[Mark]:
        return map(Mark._make, self.rows(f"SELECT {', '.join(Mark._fields)} FROM coverage WHERE job = :job"))

    def events(self) -> list[Event]:
        rows = self.rows("SELECT kind, reason, start_s, end_s, id FROM events WHERE job = :job ORDER BY id")
        return [Event(Kind(kind), *rest) for kind, *rest in rows]

    def save_event(self, event: Event) -> None:
        """One that began in an earlier job goes on in this one."""
        query = "UPDATE events SET end_s = ? WHERE id = ? AND job = ?"
        if not self._db.execute(query, [event.end_s, event.id, self.job.id]).rowcount:
            start_s = event.start_s if event.id is None else event.end_s
            values = [self.job.id, event.kind.value, event.reason, start_s, event.end_s]
            event.id = self._db.execute("INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid

    def add_track_point(self, pose: Pose2, error_m: float | None, stamp_s: float) -> None:
        values = [self.job.id, pose.x, pose.y, error_m, stamp_s]
        self._db.execute("INSERT INTO track VALUES (NULL, ?, ?, ?, ?, ?)", values)

    @property
    def is_empty(self) -> bool:
        """Whether the job has no weed and no mark. Its rows are the last of each table."""
        newest = (self.rows(f"SELECT job FROM {table} ORDER BY id DESC").fetchone() for table in ("weeds", "coverage"))
        return (self.job.id,) not in newest

    @property
    def last_weed_id(self) -> int:
        return int(self.rows("SELECT coalesce(max(id), 0) FROM weeds").fetchone()[0])

    def place_on_earth(self, origin: tuple[float, float], to_plane: Callable[[Floats], Floats], error_m: float) -> None:
        """Give the job its origin, and move what it has logged in the odometry frame."""
        start, onward = to_plane(np.array([[0.0, 0.0], [1.0, 0.0]]))
        cos, sin = (onward - start).tolist()
        values = {"cos": cos, "sin": sin, "east": start[0], "north": start[1], "job": self.job.id}
        values |= {"turn": math.atan2(sin, cos), "error": error_m}
        moved = "x = :east + :cos * x - :sin * y, y = :north + :sin * x + :cos * y"
        self._db.execute(f"UPDATE weeds SET {moved}, error_m = :error WHERE job = :job", values)
        self._db.execute(f"UPDATE track SET {moved} WHERE job = :job", values)
        self._db.execute(f"UPDATE coverage SET {moved}, yaw = yaw + :turn WHERE job = :job", values)
        self._db.execute("UPDATE jobs SET longitude = ?, latitude = ? WHERE id = ?", [*origin, self.job.id])
        self.job = replace(self.job, origin=origin)

    def weeds_near(self, x: float, y: float, reach_m: float) -> list[Weed]:
        """The nearest comes first."""
        weeds = map(Weed._make, self._near("weeds", Weed._fields, x, y, reach_m))
        apart = sorted((math.hypot(weed.x - x, weed.y - y), weed) for weed in weeds)
        return [weed for distance_m, weed in apart if distance_m < reach_m]

    def marks_near(self, x: float, y: float, reach_m: float, dry_run: bool) -> list[Mark]:
        """A dry run does not cover the ground for a real one."""
        marks = map(Mark._make, self._near("coverage", Mark._fields, x, y, reach_m))
        return [mark for mark in marks if dry_run or not mark.dry_run]

    def save_weed(self, weed: Weed) -> int:
        """Return its id."""
        self._worked_at(weed.stamp_s)
        if weed.id is None:
            query = f"INSERT INTO weeds (job, {', '.join(Weed._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
            return self._db.execute(query, [self.job.id, *weed]).lastrowid or 0
        changes = ", ".join(f"{name} = ?" for name in Weed._fields[1:])
        self._db.execute(f"UPDATE weeds SET {changes} WHERE id = ?", [*weed[1:], weed.id])
        return weed.id

    def drop_weed(self, weed_id: int) -> None:
        self._db.execute("DELETE FROM treatments WHERE weed_id = ?", [weed_id])
        self._db.execute("DELETE FROM weeds WHERE id = ?", [weed_id])

    def add_spray(self, weed_id: int, stamp_s: float, area_m2: float, open_s: float, dry_run: bool) -> None:
        """Add to a weed's treatment. A real one replaces that of a dry run."""
        self._db.execute("DELETE FROM treatments WHERE weed_id = ? AND dry_run AND NOT ?", [weed_id, dry_run])
        self._db.execute(
            "INSERT INTO treatments VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE "
            "SET area_m2 = area_m2 + excluded.area_m2, open_s = open_s + excluded.open_s "
            "WHERE dry_run = excluded.dry_run",
            [weed_id, stamp_s, area_m2, open_s, dry_run],
        )

    def add_mark(self, mark: Mark) -> None:
        self._worked_at(mark.stamp_s)
        query = f"INSERT INTO coverage (job, {', '.join(Mark._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
        self._db.execute(query, [self.job.id, *mark])

    def rows(self, query: str) -> sqlite3.Cursor:
        """The query may name the job as `:job`."""
        return self._db.execute(query, {"job": self.job.id})

    def commit(self) -> None:
        if self._db.in_transaction:
            self._save_job_time()
            self._db.commit()

    def close(self) -> None:
        self._closing.close()

    def _save_job_time(self) -> None:
        self._db.execute("UPDATE jobs SET last_s = ? WHERE id = ?", [self.job.last_s, self.job.id])

    def _worked_at(self, stamp_s: float) -> None:
        """A clock that went back must not make the job look old once it is right again."""
        self.job = replace(self.job, last_s=max(stamp_s, self.job.last_s or stamp_s))

    def _near(self, table: str, columns: tuple[str, ...], x: float, y: float, reach_m: float) -> sqlite3.Cursor:
        return self._db.execute(
            f"SELECT {', '.join(columns)} FROM {table}_places CROSS JOIN {table} USING (id) "
            "WHERE east > ? AND west < ? AND north > ? AND south < ? AND job = ?",
            [x - reach_m, x + reach_m, y - reach_m, y + reach_m, self.job.id],
        )


def _pair(values: list[float]) -> tuple[float, float] | None:
    first, second = values
    return None if first is None else (first, second)
