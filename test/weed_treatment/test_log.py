import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely

from helpers import weed
from sprayer import PLANE, Sprayer, fix_at, rtk, weed_at
from trip import ground
from weed_core.errors import InputError
from weed_core.geometry import Pose2
from weed_core.robot import DRY_RUN
from weed_eval.reports.job.export import export
from weed_eval.reports.job.record import totals
from weed_treatment.log.store import FieldLog, Weed

WEED = weed_at(3.6, 0.12)
DAY_S = 86_400
FORMAT_1 = """
PRAGMA application_id = 1464157508; PRAGMA user_version = 1; PRAGMA journal_mode = WAL;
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
INSERT INTO about VALUES ('origin', '[5.66, 51.98]');
INSERT INTO weeds VALUES (7, 0, 3.6, 0.12, 0.02, 0.9, 'treated', 3.5);
INSERT INTO treatments VALUES (7, 3.5, 0.01, 0);
INSERT INTO coverage VALUES (1, 0, 3.5, 0, 0, 0.5, 3.5, 0);
"""


def scattered(seed, length_m=12):
    rng = np.random.default_rng(seed)
    places = [(x + rng.uniform(0, 0.3), rng.uniform(-0.6, 0.6)) for x in np.arange(2, length_m, 0.45)]
    return [weed_at(*place, radius_m=rng.uniform(0.015, 0.04)) for place in places]


def test_the_one_file_of_a_killed_mission_is_whole_and_nothing_is_treated_twice(tmp_path):
    drive = f"Sprayer({str(tmp_path / 'f.db')!r}).drive([weed_at(3.6, 0.12)], 3.55)"
    script = f"from sprayer import *; import os; {drive}; os._exit(9)"
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=False).returncode == 9
    shutil.copy(tmp_path / "f.db", tmp_path / "copy.db")
    sprayer = Sprayer(tmp_path / "copy.db").drive([WEED, weed_at(4.5, -0.12)])
    assert sprayer.states == ["unconfirmed", "treated"]
    assert sprayer.wet.bounds[0] > 4


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("error_m", [(0.03, 0), (0.3, 0), (-0.2, 0.22)])
def test_a_restart_with_a_shifted_fix_treats_nothing_twice_and_goes_on(tmp_path, seed, error_m):
    weeds = scattered(seed)
    first = Sprayer(tmp_path / "f.db", nozzles=30)
    first.drive(weeds, 8, fix=rtk, inhibited=lambda time_s: "e-stop" if time_s > 7.65 else "").close()
    second = Sprayer(tmp_path / "f.db", nozzles=30)
    second.drive(weeds, 13, from_s=100, fix=lambda pose, stamp_s: fix_at(pose.xy + error_m, stamp_s))
    points = shapely.points([plant.position_m for plant in weeds])
    before, after = (shapely.intersects(run.wet, points) for run in (first, second))
    assert before.sum() > 10
    assert not (before & after).any()
    assert (before | after).sum() >= len(weeds) - 1


def test_two_weeks_later_is_a_new_job_and_both_can_be_exported(tmp_path):
    Sprayer(tmp_path / "f.db").drive([WEED], fix=rtk).close()
    assert Sprayer(tmp_path / "f.db").drive([WEED], fix=rtk, from_s=DAY_S).close().wet.area == 0
    later = Sprayer(tmp_path / "f.db").drive([WEED, weed_at(4, 0)], fix=rtk, from_s=14 * DAY_S).close()
    assert later.wet.contains(shapely.Point(WEED.position_m))
    Sprayer(tmp_path / "f.db").drive([], seconds=1, from_s=30 * DAY_S, inhibited="disarmed").close()
    for options, treated in (((), 2), (("--job", 1), 1)):
        run = weed("field", "export", tmp_path / "f.db", "--out", tmp_path / f"map{treated}", "--json", *options)
        assert json.loads(run.stdout)["states"] == {"treated": treated}


def test_a_dry_run_logs_its_spray_and_does_not_count_as_treatment(tmp_path):
    dry = Sprayer(tmp_path / "f.db").drive([WEED], inhibited=DRY_RUN)
    assert (dry.wet.area, dry.states) == (0, ["dry_run"])
    assert totals(dry.weeder.log)["sprayed_m2"] == pytest.approx(0.04 * 0.05, rel=0.1)
    dry.close()
    assert Sprayer(tmp_path / "f.db").drive([WEED]).states == ["treated"]


@pytest.mark.parametrize("rate_hz", [5, 10, 15, 30])
def test_the_logged_weeds_and_area_are_the_true_ones_at_any_frame_rate(rate_hz):
    weeds = [*scattered(0), weed_at(5.0, 0.7), weed_at(5.09, 0.7)]  # The spray of the last two overlaps.
    sprayer = Sprayer(jitter_s=0.03, margin_m=0.04, nozzles=34).drive(weeds, 13, rate_hz)
    logged = totals(sprayer.weeder.log)
    assert logged["states"] == {"treated": len(weeds)}
    assert logged["sprayed_m2"] == pytest.approx(sprayer.wet.area, rel=0.01)
    assert logged["covered_m2"] == pytest.approx(1.7 * 13, rel=0.04)


def test_headlands_and_the_overlap_of_passes_are_not_counted_as_saved():
    crops = ground(*[(x, y - 0.05, x + 0.1, y + 0.05) for x in np.arange(2, 6, 0.3) for y in (0.0, 0.4)])
    sprayer = Sprayer().drive([], 8, crops=crops).drive([], 8, crops=crops, start=Pose2(8, 0.4, np.pi), from_s=9)
    assert totals(sprayer.weeder.log)["covered_m2"] == pytest.approx(4 * 0.9, rel=0.05)


def test_a_full_disk_stops_treatment_and_holds_the_robot(tmp_path):
    sprayer = Sprayer(tmp_path / "f.db").drive([], seconds=0.2)
    sprayer.weeder.log.rows("PRAGMA max_page_count = 1")
    weeds = [weed_at(x, y) for x in np.arange(2, 7, 0.1) for y in (-0.2, 0, 0.2)]
    sprayer.drive(weeds, 8, from_s=1)
    assert "cannot be written" in sprayer.weeder.hold.text
    assert len(shapely.get_parts(sprayer.wet)) <= len(sprayer.states) < len(weeds)


@pytest.mark.parametrize("first_fix_s", [0, 2, 4.5])
def test_the_map_is_in_wgs84_with_longitude_first_however_late_the_first_fix(tmp_path, first_fix_s):
    def northwards(pose, stamp_s):
        return fix_at((-pose.y, pose.x), stamp_s) if stamp_s >= first_fix_s else None

    Sprayer(tmp_path / "f.db").drive([WEED], fix=northwards).close()
    result = export(tmp_path / "f.db", tmp_path / "map", False)
    (feature,) = json.loads((tmp_path / "map" / "weeds.geojson").read_text())["features"]
    # The robot drives north, so a weed to its left lies to the west.
    assert feature["geometry"]["coordinates"] == pytest.approx([5.66 - 0.12 / 68_700, 51.98 + 3.6 / 111_260], abs=2e-7)
    marks = json.loads((tmp_path / "map" / "coverage.geojson").read_text())["features"]
    corners_m = PLANE.to_metres(np.array([mark["geometry"]["coordinates"] for mark in marks]))
    assert np.abs(corners_m[:, 0]).max() == pytest.approx(0.25, abs=0.01)
    with (tmp_path / "map" / "treatments.csv").open() as table:
        assert len(list(csv.DictReader(table))) == 1
    assert result["covered_m2"] == pytest.approx(0.5 * 5.75, abs=0.15)


def test_a_job_on_the_earth_holds_the_robot_until_there_is_a_fix(tmp_path):
    Sprayer(tmp_path / "f.db").drive([WEED], fix=rtk).close()
    assert "Nothing has come on fix" in Sprayer(tmp_path / "f.db").drive([], seconds=1).weeder.hold.text


def test_a_missing_folder_is_made_and_a_second_weeder_is_refused(tmp_path):
    first = Sprayer(tmp_path / "new" / "f.db").drive([WEED])
    with pytest.raises(InputError, match="Another weeder"):
        Sprayer(tmp_path / "new" / "f.db")
    assert export(tmp_path / "new" / "f.db", tmp_path / "map", False)["weeds"] == len(first.states) == 1


@pytest.mark.parametrize("ending", ["db.close()", "os._exit(9)"])
def test_a_log_of_format_1_is_read_unchanged_and_resumed_with_a_copy_kept(tmp_path, ending):
    path = tmp_path / "f.db"
    script = f"import os, sqlite3; db = sqlite3.connect({str(path)!r}); db.executescript({FORMAT_1!r}); {ending}"
    subprocess.run([sys.executable, "-c", script], check=False)
    stored = path.read_bytes()
    result = export(path, tmp_path / "map", False)
    assert (result["frame"], result["states"]) == ("WGS 84", {"treated": 1})
    assert (result["sprayed_m2"], result["covered_m2"]) == (0.01, 0.125)
    assert path.read_bytes() == stored

    sprayer = Sprayer(path).drive([WEED, weed_at(4.5, 0)], fix=rtk, from_s=10)
    assert (sprayer.states, sprayer.wet.bounds[0] > 4) == (["treated", "treated"], True)
    sprayer.close()
    assert list(tmp_path.glob("f.db*")) == [path]
    assert export(tmp_path / "f.format1.db", tmp_path / "old", False) == result


def test_finding_a_weed_in_the_log_takes_no_more_steps_in_a_larger_field():
    def steps(side_m):
        log, counted = FieldLog(None), []
        for x, y in np.random.default_rng(0).uniform(0, side_m, (3 * side_m**2, 2)).tolist():
            log.save_weed(Weed(None, x, y, None, 0.02, 1, "treated", 0))
        log.rows("SELECT 1").connection.set_progress_handler(lambda: counted.append(1), 10)
        assert log.weeds_near(6, 6, 1.5)
        return len(counted)

    assert steps(100) < 2 * steps(12)


def test_a_damaged_log_is_named(tmp_path):
    Sprayer(tmp_path / "f.db").drive([WEED]).close()
    whole = (tmp_path / "f.db").read_bytes()
    (tmp_path / "f.db").write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096))
    run = weed("field", "export", tmp_path / "f.db", "--out", tmp_path / "map")
    assert (run.returncode, "f.db is damaged" in run.stderr) == (2, True)
