import json
import os

import cv2
import numpy as np
import pytest

from helpers import blocks, colour_model, weed, write_dataset
from weed_core.images import write_image


@pytest.fixture
def model(tmp_path):
    return colour_model(tmp_path / "model.onnx")


def read_mask(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def test_a_bad_file_in_a_folder_is_named_and_the_rest_are_done(tmp_path, model):
    photos, out = tmp_path / "mes photos é", tmp_path / "out"
    photos.mkdir()
    rgb, mask = blocks(320, 480)
    write_image(photos / "plot.1.PNG", rgb)
    (photos / "broken.jpg").write_text("no picture")
    (photos / "broken.mp4").write_text("no video")
    (photos / "notes.txt").write_text("ignored")
    run = weed("segment", photos, "--out", out, "--model", model, "--json")
    assert run.returncode == 2
    assert [line.rpartition(" ")[2] for line in run.stderr.splitlines() if "Left out" in line] == ["notes.txt"]
    assert sum("broken" in line for line in run.stderr.splitlines()) == 2
    assert json.loads(run.stdout)["images"] == 1
    assert np.array_equal(read_mask(out / "masks" / "plot.1.png"), mask)
    assert read_mask(out / "overlays" / "plot.1.jpg").shape == rgb.shape
    assert json.loads((out / "classes.json").read_text()) == ["soil", "crop", "weed"]


def test_no_output_replaces_another_unasked(tmp_path, model):
    for seed, name in enumerate(("a.png", "a.bmp", "a-1.png")):
        write_image(tmp_path / name, blocks(64, 48, seed)[0])
    arguments = "segment", tmp_path, "--out", tmp_path / "out", "--model", model
    assert weed(*arguments).returncode == 0
    assert len({path.read_bytes() for path in (tmp_path / "out" / "masks").iterdir()}) == 3
    assert weed(*arguments).returncode == 2
    assert weed(*arguments, "--overwrite").returncode == 0
    (tmp_path / "out" / "masks" / "a-1.png").write_text("mine")
    assert weed(*arguments, "--overwrite").returncode == 2
    assert (tmp_path / "out" / "masks" / "a-1.png").read_text() == "mine"


def test_each_frame_of_a_video_gets_a_mask(tmp_path, model):
    video = cv2.VideoWriter(str(tmp_path / "drive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 256))
    for seed in range(5):
        video.write(blocks(320, 256, seed)[0][..., ::-1])
    video.release()
    assert weed("segment", tmp_path / "drive.avi", "--out", tmp_path / "out", "--model", model).returncode == 0
    masks = sorted((tmp_path / "out" / "masks" / "drive").iterdir())
    assert [(read_mask(path) == blocks(320, 256, seed)[1]).mean() > 0.99 for seed, path in enumerate(masks)] == [
        True
    ] * 5


def test_evaluate_scores_the_listed_images(tmp_path):
    data, model = write_dataset(tmp_path / "data"), colour_model(tmp_path / "m.onnx", size=(96, 64))
    scores = json.loads(weed("evaluate", model, "--data", data, "--list", data / "val.txt", "--json").stdout)
    assert (scores["images"], scores["miou"], scores["weighted_iou"], scores["plant_iou"]) == (2, 1, 1, 1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("sim orchard", "hall, hall-crossing, hoe, rows, turf"),
        ("sim rows --set peple=1", "did you mean people"),
        ("sim rows --set people=99", "≤ 12"),
        ("sim rows --seed -1", "seed"),
        ("sim rows --set model=absent.onnx", "absent.onnx"),
        ("sim rows --gui", "display"),
        ("segment absent.jpg --out out", "absent.jpg"),
        ("evaluate field --data nowhere", "nowhere"),
        ("train nothing --data . --out out", "finetune, hall"),
        ("bench nothing", "segment"),
        ("sim rows --seeds 5-1", "5-1"),
        ("sim rows --fault flood", "camera-loss"),
        ("plan absent.yaml --start 0 0 --goal 1 1", "absent.yaml"),
        ("plan absent.yaml --start 0 0", "--goal"),
        ("replay absent.mcap", "absent.mcap"),
        ("replay . --require fast", "miou>=0.8"),
        ("calibrate camera --out camera.yaml", "--live"),
        ("calibrate camera a.jpg --board 9 --out camera.yaml", "9x6"),
        ("field export absent.db --out map", "absent.db"),
        ("doctor absent.yaml", "small, sprayer"),
        ("advise absent.jpg", "absent.jpg"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(tmp_path, arguments, words):
    run = weed(*arguments.split(), cwd=tmp_path, env={k: v for k, v in os.environ.items() if "DISPLAY" not in k})
    assert (run.returncode, run.stdout, len(run.stderr.strip().splitlines())) == (2, "", 1)
    assert words in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "",
        "sim",
        "segment",
        "evaluate",
        "train",
        "recipes",
        "data render",
        "data extract",
        "bench",
        "plan",
        "replay",
        "calibrate camera",
        "calibrate ground",
        "doctor",
        "field export",
        "advise",
    ],
)
def test_help_has_an_example(command):
    assert "Example: weed" in weed(*command.split(), "--help").stdout


def test_recipes_are_listed():
    assert {"name": "field", "task": "segmentation"} in json.loads(weed("recipes").stdout)


def test_the_benchmark_times_every_runtime_and_compares_with_the_fastest():
    result = json.loads(weed("bench", "segment", "--rounds", 1, "--json").stdout)
    (ours,) = (row["median_ms"] for row in result["rows"] if row["network"] == "field")
    peers = {
        (row["runtime"], row["precision"]): row["median_ms"] for row in result["rows"] if row["network"] != "field"
    }
    assert {("ONNX Runtime", "fp32"), ("ONNX Runtime", "int8"), ("OpenVINO", "fp32"), ("OpenVINO", "int8+fp32")} <= set(
        peers
    )
    assert result["speedup"] == pytest.approx(min(peers.values()) / ours)


def test_an_empty_robot_file_does_not_stand_for_the_default_robot(tmp_path):
    (tmp_path / "robot.yaml").touch()
    run = weed("doctor", tmp_path / "robot.yaml")
    assert (run.returncode, "is empty" in run.stderr) == (2, True)
