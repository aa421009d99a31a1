"""The field, BARN, faults and sweeps, in Gazebo."""

import json

import pytest

from helpers import weed


def sim(scenario, out, *settings, options=()):
    run = weed("sim", scenario, "--out", out, "--json", *options, *(f"--set={each}" for each in settings))
    assert run.returncode == 0, run.stdout + run.stderr
    return json.loads(run.stdout)


def test_a_field_is_covered_treated_mapped_and_replayed(tmp_path):
    result = sim("field", tmp_path / "run", "seed=0", "row_length_m=4", "rows=4", "people=0")
    assert (result["rows_covered"], result["crop_contacts"]) == (4, 0)
    assert result["cross_track_rms_m"] < 0.02
    assert result["weeds_treated"] >= 0.85 * result["weeds_total"] > 10
    assert result["crop_sprayed_fraction"] < 0.01
    assert result["ground_sprayed_fraction"] < 0.05
    assert weed("replay", tmp_path / "run" / "bag", "--out", tmp_path / "again").returncode == 0
    live, replayed = (
        json.loads(
            weed("field", "export", tmp_path / name / "field.db", "--out", tmp_path / name / "map", "--json").stdout
        )
        for name in ("run", "again")
    )
    assert (live["frame"], live["herbicide_saved_fraction"] > 0.9) == ("WGS 84", True)
    assert live["sprayed_m2"] == pytest.approx(result["sprayed_m2"], rel=0.03)
    assert replayed["states"]["treated"] == pytest.approx(live["states"]["treated"], abs=2)


@pytest.mark.parametrize("fault", ["frozen-frames", "kill-safety"])
def test_a_fault_stops_the_wheels_within_half_a_second(tmp_path, fault):
    result = sim("rows", tmp_path, "row_length_m=6", "people=0", options=["--fault", fault])
    assert (result["reason"], result["stop_delay_s"] <= 0.5) == ("stopped safely", True)


def test_a_robot_whose_fix_jumps_stops_inside_the_field(tmp_path):
    result = sim("field", tmp_path, "seed=0", "row_length_m=8", "rows=4", "people=0", options=["--fault", "fix-jump"])
    assert (result["reason"], result["sprayed_outside_m2"]) == ("stopped safely", 0)
    assert "cannot be sure that it stays in the field" in (tmp_path / "logs" / "planner.log").read_text()
    assert weed("replay", tmp_path / "bag", "--out", tmp_path / "again").returncode == 0
    for report in tmp_path / "report.html", tmp_path / "again" / "report.html":
        assert "cannot be sure that it stays in the field" in report.read_text()


def test_a_sweep_of_barn_worlds_gives_one_table_and_resumes(tmp_path):
    summary = sim("barn", tmp_path, options=["--seeds", "1-2", "--jobs", "2"])
    assert summary["table"]["success"]["low"] == pytest.approx(0.342, abs=1e-3)  # Wilson's bound for 2 of 2.
    assert summary["table"]["score"]["mean"] > 0.3
    assert not list(tmp_path.glob("*/bag"))
    written = [path.stat().st_mtime_ns for path in tmp_path.glob("*/result.json")]
    assert sim("barn", tmp_path, options=["--seeds", "1-2"])["table"] == summary["table"]
    assert [path.stat().st_mtime_ns for path in tmp_path.glob("*/result.json")] == written


def test_a_model_that_calls_every_plant_a_weed_harms_no_crop(tmp_path):
    settings = "seed=0", "row_length_m=4", "rows=2", "people=0", "weeds_per_m2=5"
    result = sim("field", tmp_path, *settings, options=["--fault", "swapped-classes"])
    assert (result["iou"]["crop"], result["modes"]["model"]) == (0, 0)
    assert (result["rows_covered"], result["crop_contacts"]) == (2, 0)
    assert result["crop_sprayed_fraction"] <= 0.01
    assert result["weeds_treated"] >= 0.7 * result["weeds_total"] > 10
    assert result["weeds_total"] >= result["weeds_between_rows"] > 10
    assert result["weeds_between_rows_treated"] >= 0.8 * result["weeds_between_rows"]
    assert "all in the rows is protected" in (tmp_path / "report.html").read_text()


def test_a_wide_sprayer_with_a_low_and_narrow_camera_covers_its_rows(tmp_path):
    camera = "camera.height_m=0.45", "camera.pitch_rad=0.5", "camera.field_of_view_rad=1.22"
    result = sim("field", tmp_path, "seed=1", "row_length_m=3", "rows=4", "people=0", "body.max_speed_mps=0.8", *camera)
    assert (result["rows_covered"], result["crop_contacts"]) == (4, 0)
