"""The field log: one SQLite file of weeds, treatments and coverage.

Positions are metres east and north of `origin`, or in the odometry frame if the log has no origin.
"""

import contextlib
import json
import math
import sqlite3
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from weed_core.errors import InputError

FORMAT = 1
APPLICATION_ID = 0x57454544
COVERAGE_STEP_M = 0.25
_CELL_M, _CELLS_A_ROW = 4.0, 1 << 24
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE about (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE weeds (
    id INTEGER PRIMARY KEY, cell INTEGER NOT NULL, x REAL, y REAL, radius_m REAL, confidence REAL, state TEXT,
    stamp_s REAL
);
CREATE TABLE treatments (weed_id INTEGER PRIMARY KEY REFERENCES weeds, stamp_s REAL, area_m2 REAL, dry_run INTEGER);
CREATE TABLE coverage (
    id INTEGER PRIMARY KEY, cell INTEGER NOT NULL, x REAL, y REAL, yaw REAL, width_m REAL, stamp_s REAL, dry_run INTEGER
);
CREATE INDEX weeds_by_cell ON weeds (cell);
CREATE INDEX coverage_by_cell ON coverage (cell);
COMMIT;
"""


def cell_of(x: float, y: float) -> int:
    return math.floor(x / _CELL_M) * _CELLS_A_ROW + math.floor(y / _CELL_M)


class FieldLog:
    """Nothing is kept until `commit`, which returns only once it is on the disk."""

    def __init__(self, path: Path | None, read_only: bool = False) -> None:
        if path and not path.is_file() and read_only:
            raise InputError(f"There is no field log at {path}.")
        try:
            address = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}" if path else ":memory:"
            self._db = db = sqlite3.connect(address, uri=True)
            (owner,), (version,) = (
                db.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
            )
            if not (read_only or owner or db.execute("SELECT 1 FROM sqlite_master").fetchone()):
                db.executescript(_SCHEMA)
            elif owner != APPLICATION_ID:
                raise InputError(f"{path} is not a field log.")
            elif version > FORMAT:
                raise InputError(f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade weed.")
            if not read_only:
                db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        except sqlite3.Error as error:
            raise InputError(f"Cannot open the field log {path}: {error}.") from error

    @property
    def origin(self) -> tuple[float, float] | None:
        """The longitude and latitude from which positions are measured."""
        row = self._db.execute("SELECT value FROM about WHERE key = 'origin'").fetchone()
        return tuple(json.loads(row[0])) if row else None

    def set_origin(self, longitude: float, latitude: float) -> None:
        self._db.execute("INSERT INTO about VALUES ('origin', ?)", [json.dumps([longitude, latitude])])

    @property
    def is_empty(self) -> bool:
        return not self._db.execute("SELECT 1 FROM weeds UNION ALL SELECT 1 FROM coverage").fetchone()

    def _near(self, table: str, columns: str, x: float, y: float, reach_m: float) -> Iterator[Any]:
        for column in range(math.floor((x - reach_m) / _CELL_M), math.floor((x + reach_m) / _CELL_M) + 1):
            bounds = [cell_of((column + 0.5) * _CELL_M, y + side * reach_m) for side in (-1, 1)]
            query = (
                f"SELECT x, y, {columns} FROM {table} WHERE cell BETWEEN ? AND ? AND abs(x - ?) < ? AND abs(y - ?) < ?"
            )
            yield from self._db.execute(query, [*bounds, x, reach_m, y, reach_m])

    def nearest_weed(self, x: float, y: float, reach_m: float, apart_from: Collection[int]) -> tuple[int, str] | None:
        """Return its id and its state."""
        rows = [(math.dist(row[:2], (x, y)), row[2], row[3]) for row in self._near("weeds", "id, state", x, y, reach_m)]
        nearest = min((row for row in rows if row[0] < reach_m and row[1] not in apart_from), default=None)
        return (nearest[1], nearest[2]) if nearest else None

    def save_weed(
        self, weed_id: int, x: float, y: float, radius_m: float, confidence: float, state: str, stamp_s: float
    ) -> int:
        """Return its id, which is new if `weed_id` is 0."""
        values = [weed_id or None, cell_of(x, y), x, y, radius_m, confidence, state, stamp_s]
        return (
            self._db.execute("INSERT OR REPLACE INTO weeds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
            or weed_id
        )

    def save_treatment(self, weed_id: int, stamp_s: float, area_m2: float, dry_run: bool) -> None:
        self._db.execute("INSERT OR REPLACE INTO treatments VALUES (?, ?, ?, ?)", [weed_id, stamp_s, area_m2, dry_run])

    def drop_treatment(self, weed_id: int) -> None:
        self._db.execute("DELETE FROM treatments WHERE weed_id = ?", [weed_id])

    def add_coverage(self, x: float, y: float, yaw: float, width_m: float, stamp_s: float, dry_run: bool) -> None:
        """Record that the boom has covered COVERAGE_STEP_M round a pose."""
        values = [cell_of(x, y), x, y, yaw, width_m, stamp_s, dry_run]
        self._db.execute("INSERT INTO coverage VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", values)

    def coverage_near(self, x: float, y: float, reach_m: float, dry_run: bool) -> list[tuple[float, ...]]:
        """Return rows of (x, y, yaw, width). A dry run does not cover the ground for a real one."""
        return [
            row[:4] for row in self._near("coverage", "yaw, width_m, dry_run", x, y, reach_m) if dry_run or not row[4]
        ]

    def rows(self, query: str) -> sqlite3.Cursor:
        return self._db.execute(query)

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        """Leave one file, which can be copied or read where nothing can be written."""
        self._db.rollback()
        # If it is read-only or the disk is full, the write-ahead file beside it still holds the rest.
        with contextlib.suppress(sqlite3.Error):
            self._db.execute("PRAGMA journal_mode = DELETE")
        self._db.close()
