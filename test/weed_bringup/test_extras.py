"""The commands that need an optional extra."""

import json

import numpy as np
import pytest

from helpers import colour_model, weed
from weed_bringup import scaling
from weed_core.images import write_image


def test_advice_quotes_the_measured_weeds_and_is_marked_unverified(tmp_path):
    rgb = np.full((480, 640, 3), (0, 0, 200), np.uint8)
    rgb[100:140, 100:140] = rgb[300:320, 400:420] = 200, 0, 0
    write_image(tmp_path / "plot.png", rgb)
    options = (
        "--model",
        colour_model(tmp_path / "m.onnx"),
        "--vlm",
        "HuggingFaceTB/SmolVLM-256M-Instruct",
        "--tokens",
        8,
    )
    run = weed("advise", tmp_path / "plot.png", *options, "--json")
    assert run.returncode == 0, run.stderr
    result = json.loads(run.stdout)
    assert (result["weed_count"], result["largest_weed_px"], result["verified"]) == (2, 40, False)
    assert result["weed_cover"] == pytest.approx(2000 / 640 / 480)
    assert "2 weeds" in result["question"]
    assert result["advice"]


def test_the_planning_benchmark_gives_the_geometric_mean_over_its_maps():
    result = json.loads(weed("bench", "plan", "--rounds", 2, "--json").stdout)
    ratios = [row["pyastar2d_ms"] / row["ours_ms"] for row in result["rows"]]
    assert (len(ratios), result["speedup"]) == (4, pytest.approx(np.prod(ratios) ** 0.25))


def test_the_device_benchmark_covers_small_and_large_frames():
    rows = json.loads(weed("bench", "device", "--rounds", 1, "--json").stdout)["rows"]
    assert {"320×240", "3840×2160"} <= {row["frame"] for row in rows if row["provider"] == "cpu"}


def test_the_node_benchmark_gets_masks_of_raw_and_jpeg_frames_up_to_4k():
    rows = json.loads(weed("bench", "node", "--rounds", 1, "--json").stdout)["rows"]
    assert {"320×240 JPEG", "3840×2160 raw"} <= {row["frame"] for row in rows if row["frames_per_s"] > 0}


def test_the_scaling_benchmark_runs_each_command_on_each_size(monkeypatch):
    for name, sizes in {"FOLDERS": {(640, 480): 10}, "MAP_SIDES": [100], "WEEDS": [10]}.items():
        monkeypatch.setattr(scaling, name, sizes)
    rows = scaling.bench_scale("field")
    assert [row["command"] for row in rows if "share_of_limit" in row] == ["weed segment", *["weed replay"] * 2]
    assert [row["input"] for row in rows[-2:]] == ["100² cells, round a wall", "10 weeds"]
