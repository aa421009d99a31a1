"""The tables of a field log, and the way to them from an earlier format."""

import sqlite3

FORMAT = 2
APPLICATION_ID = 0x57454544
COVERAGE_STEP_M = 0.25
UNKNOWN = "NULL"

_TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY, details TEXT NOT NULL, boundary TEXT NOT NULL, ordered INTEGER NOT NULL,
    first_s REAL, last_s REAL, longitude REAL, latitude REAL
);
CREATE TABLE use (job INTEGER PRIMARY KEY REFERENCES jobs, valve_s REAL, litres REAL, clock_offset_s REAL);
CREATE TABLE tank (id INTEGER PRIMARY KEY CHECK (id = 1), used_l REAL);
CREATE TABLE track (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs, x REAL, y REAL, error_m REAL, stamp_s REAL
);
CREATE TABLE events (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs, kind TEXT, reason TEXT, start_s REAL, end_s REAL
);
CREATE TABLE weeds (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs,
    x REAL, y REAL, error_m REAL, radius_m REAL, confidence REAL, state TEXT, stamp_s REAL
);
CREATE TABLE treatments (
    weed_id INTEGER PRIMARY KEY REFERENCES weeds, stamp_s REAL, area_m2 REAL, open_s REAL, dry_run INTEGER
);
CREATE TABLE coverage (
    id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs,
    x REAL, y REAL, yaw REAL, width_m REAL, new_m2 REAL, cropped INTEGER, stamp_s REAL, dry_run INTEGER
);
"""
_PLACES = """
CREATE VIRTUAL TABLE {0}_places USING rtree(id, west, east, south, north);
CREATE TRIGGER {0}_added AFTER INSERT ON {0} BEGIN
    INSERT INTO {0}_places VALUES (new.id, new.x, new.x, new.y, new.y);
END;
CREATE TRIGGER {0}_dropped AFTER DELETE ON {0} BEGIN
    DELETE FROM {0}_places WHERE id = old.id;
END;
CREATE TRIGGER {0}_moved AFTER UPDATE OF x, y ON {0} BEGIN
    UPDATE {0}_places SET west = new.x, east = new.x, south = new.y, north = new.y WHERE id = new.id;
END;
"""
_SCHEMA = _TABLES + _PLACES.format("weeds") + _PLACES.format("coverage")

_FROM_FORMAT_1 = f"""
ALTER TABLE treatments RENAME TO old_treatments;
ALTER TABLE weeds RENAME TO old_weeds;
ALTER TABLE coverage RENAME TO old_coverage;
{_SCHEMA}
INSERT INTO jobs
    SELECT 1, '{{}}', '', 0, min(stamp_s), max(stamp_s),
        (SELECT json_extract(value, '$[0]') FROM about WHERE key = 'origin'),
        (SELECT json_extract(value, '$[1]') FROM about WHERE key = 'origin')
    FROM (SELECT stamp_s FROM old_weeds UNION ALL SELECT stamp_s FROM old_coverage);
INSERT INTO weeds SELECT id, 1, x, y, {UNKNOWN}, radius_m, confidence, state, stamp_s FROM old_weeds;
INSERT INTO treatments SELECT weed_id, stamp_s, area_m2, {UNKNOWN}, dry_run FROM old_treatments;
INSERT INTO coverage
    SELECT id, 1, x, y, yaw, width_m, width_m * {COVERAGE_STEP_M}, {UNKNOWN}, stamp_s, dry_run FROM old_coverage;
DROP TABLE old_treatments;
DROP TABLE old_weeds;
DROP TABLE old_coverage;
DROP TABLE about;
"""


def create(db: sqlite3.Connection) -> None:
    db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")


def migrate(db: sqlite3.Connection) -> None:
    """Turn format 1 into one job of this format, wholly or not at all."""
    db.executescript(f"BEGIN; {_FROM_FORMAT_1} COMMIT;")
