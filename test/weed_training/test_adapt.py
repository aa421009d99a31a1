import json

import cv2
import numpy as np
import pytest
import torch

from browser import opened
from fields import LEAF, Field, mount, write_walk
from helpers import CLASSES, weed
from weed_core.images import write_image
from weed_data.dataset import Dataset
from weed_data.labels.masks import IGNORED
from weed_data.labels.partial import partial_id
from weed_perception import Segmenter
from weed_perception.calibration.rows import phone_lens
from weed_perception.rows.photo import find_photo_rows
from weed_training.adapt.verdict import objection
from weed_training.data.rough_labels import ROUGH_LABELS, rough_label
from weed_training.losses.pixels import label_loss
from weed_training.recipe import Network

SOIL = 140, 115, 95
RIM = np.ones((7, 7), np.uint8)
LENS = phone_lens((640, 480))


def test_a_partial_label_is_met_by_any_class_that_it_allows():
    spec = Network(architecture="unet", loss="ce")
    scores = torch.tensor([0.1, 0.2, 0.3, 0.15, 0.25]).log().reshape(1, 5, 1, 1)
    for name, allowed in (("crop-or-weed", 0.5), ("not-person", 0.75)):
        label = torch.full((1, 1, 1), partial_id(name, CLASSES))
        assert float(label_loss(scores, label, spec)) == pytest.approx(-np.log(allowed), rel=1e-5)
    assert [partial_id(name, CLASSES[:3]) for name in ("not-person", "weed-or-person", "maize")] == [IGNORED, 2, None]


def test_the_rows_label_their_plants_crop_and_those_between_weed():
    field = Field(weeds_per_m2=8)
    rgb, truth = (field.seen(plane, LENS, mount()) for plane in (field.rgb, field.ids))
    label, truth = rough_label(rgb, find_photo_rows(rgb))[200:], truth[200:]
    crop, weeds = (label == ROUGH_LABELS.index(name) for name in ("crop", "weed"))
    assert (crop[truth == 1].mean() > 0.97, weeds[truth == 1].any()) == (True, False)
    assert weeds[truth == 2].mean() > 0.35
    assert (truth[label == 0] == 0).mean() > 0.999


def test_distant_green_that_hides_the_soil_is_not_called_weed():
    field = Field(weeds_per_m2=0)
    rgb = field.seen(field.rgb, LENS, mount())
    rows = find_photo_rows(rgb)
    rgb[130:250][field.seen(field.ids, LENS, mount())[130:250] == 0] = 0.9 * np.array(LEAF)
    rgb[130:250][cv2.morphologyEx(field.seen(field.ids, LENS, mount())[130:250], cv2.MORPH_GRADIENT, RIM) > 0] = SOIL
    assert (rough_label(rgb, rows)[140:240] == ROUGH_LABELS.index("weed")).mean() < 0.02


def test_composed_frames_are_a_data_set_with_both_roles_and_repeat_with_their_seed(tmp_path):
    (tmp_path / "photos").mkdir()
    field = Field(width_m=0.12, weeds_per_m2=0.5)
    write_image(tmp_path / "photos" / "0.png", field.seen(field.rgb, LENS, mount(1.0, 1.5)))
    for name in ("first", "again"):
        run = weed("data", "compose", "--plants", tmp_path / "photos", "--frames", 8, "--out", tmp_path / name)
        assert run.returncode == 0, run.stderr
    first, again = (
        np.array([dataset.read(sample, CLASSES)[1] for sample in dataset.samples()])
        for dataset in (Dataset(tmp_path / "first"), Dataset(tmp_path / "again"))
    )
    assert np.array_equal(first, again)
    assert np.bincount(first.ravel())[:3].min() > 2000


def test_a_model_must_gain_on_the_rows_and_keep_its_people():
    before = {"rows_as_crop": 0.9, "rows_as_weed": 0.03, "between_as_weed": 0.5}
    before |= {"soil_as_plant": 0.01, "soil_as_upright": 0.0, "upright_iou": 0.9}
    better = before | {"rows_as_crop": 0.98, "rows_as_weed": 0.0}
    assert objection(before, better) == ""
    assert "no better" in objection(before, before)
    assert "no better" in objection(before, before | {"rows_as_weed": 0.1, "between_as_weed": 0.9})
    assert "people" in objection(before, better | {"upright_iou": 0.7})


def test_with_no_rows_adapt_says_so_and_writes_no_model(tmp_path):
    video = write_walk(tmp_path / "yard.avi", Field(rows=False), LENS, frames=6, step_m=0.5)
    run = weed("adapt", video, "--out", tmp_path / "out")
    assert (run.returncode, "rows show in only 0 of 6" in run.stdout) == (1, True)
    assert ((tmp_path / "out" / "model.onnx").exists(), (tmp_path / "out" / "report.html").exists()) == (False, True)


def test_adapt_never_deletes_a_folder_that_it_did_not_make(tmp_path):
    video = write_walk(tmp_path / "walk.avi", Field(), LENS, frames=2, step_m=0.5)
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames" / "mine.txt").write_text("kept")
    assert weed("adapt", video, "--out", tmp_path, "--overwrite").returncode == 2
    assert (tmp_path / "frames" / "mine.txt").read_text() == "kept"


def test_adapt_learns_a_field_from_its_rows_and_resumes(tmp_path):
    field = Field(weeds_per_m2=8)
    video = write_walk(tmp_path / "walk.avi", field, LENS, frames=10, step_m=0.8)
    command = ["adapt", video, "--out", tmp_path / "out", "--json", "--set", "student.steps=60"]
    result = json.loads(weed(*command).stdout)
    unseen = Field(weeds_per_m2=8, seed=1)
    rgb, truth = (unseen.seen(plane, LENS, mount()) for plane in (unseen.rgb, unseen.ids))
    mask = Segmenter(result["model"])(rgb)
    assert (mask[200:][truth[200:] == 1] == 1).mean() > 0.97
    assert (mask[200:][truth[200:] == 2] == 2).mean() > 0.35
    assert "--overwrite" in weed(*command).stderr

    labelled_ns = (tmp_path / "out" / "frames" / "train.txt").stat().st_mtime_ns
    for name in ("model.onnx", "model.safetensors", "report.html", "result.json"):  # As after an interrupt.
        (tmp_path / "out" / name).unlink()
    assert json.loads(weed(*command).stdout)["after"] == result["after"]
    assert (tmp_path / "out" / "frames" / "train.txt").stat().st_mtime_ns == labelled_ns
    with opened(tmp_path / "out" / "report.html") as browser:
        widths = browser.execute_script("return [...document.images].map(image => image.naturalWidth)")
        assert (len(widths), min(widths) > 0) == (8, True)
