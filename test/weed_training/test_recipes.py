"""Every shipped recipe, with tiny stand-in networks, learns a task that the test draws."""

import json
import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch
import yaml
from matplotlib.cbook import get_sample_data

from helpers import blocks, write_dataset
from weed_bringup.paths import CONFIG
from weed_core.errors import InputError
from weed_data.dataset import Dataset
from weed_eval.metrics.evaluate import evaluate
from weed_perception import Segmenter
from weed_perception.segmentation import boxes
from weed_training import experiments, networks
from weed_training.data.material import REHEARSAL, Material
from weed_training.recipe import load_recipe

QUICK = {"pretrained": False, "batch_size": 4, "learning_rate": 0.01, "encoder_rate_factor": 1, "schedule": "cosine"}


def recipe_with(name, both=None, **dotted):
    """`both` is set for the teacher and the student. In `dotted`, two underscores stand for a dot."""
    roles = ["student", *["teacher"] * bool(load_recipe(name, CONFIG / "recipes", {}).teacher)]
    values = {f"{role}.{key}": value for role in roles for key, value in (QUICK | both if both else {}).items()}
    return load_recipe(name, CONFIG / "recipes", values | {key.replace("__", "."): v for key, v in dotted.items()})


def train(recipe, data, out):
    result = experiments.train([({}, recipe)], [data], out, False)
    scores = {name: network["validation"][str(data)] for name, network in result["networks"].items()}
    return result, scores


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("blocks"), 20)


@pytest.mark.parametrize(("name", "published"), [("kdoss", 15.4e6), ("psp-edge", 48_271_428)])
def test_the_papers_networks_have_their_published_size(name, published):
    recipe = recipe_with(name, student__pretrained=False)
    with torch.device("meta"):
        count = sum(value.numel() for value in networks.build(recipe.student, recipe).parameters())
    assert count == pytest.approx(published, rel=0.03)


def test_kd_segnet_learns_and_its_compressed_models_are_smaller(data, tmp_path):
    both = {"encoder": "test_resnet", "width": 32, "steps": 80}
    small = {"input_size": [64, 64], "distillation__baseline": False}
    ruinous = recipe_with("kd-segnet", both, compression__prune=0.9, compression__retrain=0.01, **small)
    with pytest.raises(InputError, match="Compression takes miou"):
        train(ruinous, data, tmp_path)
    assert not (tmp_path / "model.onnx").exists()
    shutil.rmtree(tmp_path / "pruned")
    result, scores = train(recipe_with("kd-segnet", both, compression__most_loss=0.2, **small), data, tmp_path)
    assert list(scores) == ["teacher", "distilled", "pruned", "int8"]
    assert min(score["miou"] for score in scores.values()) > 0.6
    assert result["networks"]["pruned"]["gflops"] < 0.5 * result["networks"]["distilled"]["gflops"]
    stored = onnx.load(tmp_path / "model.onnx").graph.initializer
    assert max(stored, key=lambda tensor: np.prod(tensor.dims)).data_type == onnx.TensorProto.INT8


def test_psp_edge_learns_its_crf_sharpens_the_edges_and_it_can_teach(data, tmp_path):
    both = {"encoder": "test_resnet", "width": 32, "steps": 80}
    recipe = recipe_with("psp-edge", both, input_size=[64, 64], opset=13)
    _, scores = train(recipe, data, tmp_path / "edge")
    assert scores["crf"]["miou"] > scores["alone"]["miou"] > 0.6
    teacher = recipe.student.model_dump() | {"steps": 0, "start": str(tmp_path / "edge" / "model.safetensors")}
    pupil = recipe.model_dump() | {"teacher": teacher, "crf": False}
    pupil["distillation"] |= {"label_weight": 0, "baseline": False}
    assert train(type(recipe)(**pupil), data, tmp_path / "pupil")[1]["distilled"]["miou"] > 0.5


def test_kdoss_trains_its_three_stages_on_two_folds(data, tmp_path):
    small = {"outpainting__perceptual_encoder": "test_resnet", "outpainting__steps": 25, "input_size": [64, 64]}
    recipe = recipe_with("kdoss", {"width": 8, "steps": 50, "batch_size": 2}, outpainting__learning_rate=0.001, **small)
    result, _ = train(recipe, data, tmp_path)
    rows = {row["network"]: row for row in result["table"]}
    assert [(row["side"], row["runs"]) for row in rows.values()] == [("test", 2)] * 3
    assert min(row["plant_iou"] for row in rows.values()) > 0.5
    assert set(rows["distilled"]["against_alone"]) == {"gain", "p_value", "cohens_d"}
    assert result["networks"]["teacher"]["psnr_db"] > 12
    pixels = torch.load(tmp_path / "fold-1/outpainting/checkpoint.ckpt", weights_only=True)["history"]["pixels"]
    assert np.mean(pixels[-10:]) < np.mean(pixels[:5])
    mask, beyond = Segmenter(tmp_path / "model.onnx").with_beyond(blocks(200, 100)[0])
    assert (mask.shape, beyond.shape) == ((100, 200), (10, 200))


def test_kdoss_fast_learns(data, tmp_path):
    both = {"encoder": "mobilenetv4_conv_small_050", "crop_size": None, "steps": 80, "paste": 0.1}
    recipe = recipe_with("kdoss-fast", both, input_size=[128, 128], folds=1, limited_view="random")
    assert train(recipe, data, tmp_path)[1]["alone"]["plant_iou"] > 0.6


@pytest.mark.parametrize("architecture", ["deeplabv3", "lraspp"])
def test_the_papers_baselines_are_a_setting_away(data, tmp_path, architecture):
    encoder = {"deeplabv3": "test_resnet", "lraspp": "mobilenetv3_small_050"}[architecture]
    both = {"architecture": architecture, "encoder": encoder, "steps": 60}
    assert (
        train(recipe_with("psp-edge", both, input_size=[128, 128], crf=False), data, tmp_path)[1]["alone"]["miou"] > 0.5
    )


def test_finetune_learns_new_photos_with_a_teachers_help_and_keeps_obstacles_and_people(tmp_path):
    data = write_dataset(tmp_path / "data", 16, (320, 240))
    for name in ("train.txt", "val.txt", *(f"labels/{index}.png" for index in range(12, 16))):
        (data / name).unlink()
    out = tmp_path / "out"
    result, scores = train(recipe_with("finetune", student__steps=60, teacher__steps=40), data, out)
    assert (result["model"], scores["distilled"]["miou"] > 0.8) == ("distilled", True)
    assert len(json.loads((out / "distilled" / "settings.json").read_text())["data"]) == 3  # Photos, pseudo, rendered.
    frames = Dataset(REHEARSAL)
    before, after = (
        evaluate(Segmenter(model), frames, frames.samples()[::6])["iou"] for model in ("field", out / "model.onnx")
    )
    assert min(after[name] - before[name] for name in ("obstacle", "person")) > -0.1


def test_label_people_marks_a_real_person_and_keeps_the_users_labels(tmp_path):
    data = write_dataset(tmp_path, 5, (320, 240))
    portrait, label = np.full((240, 320, 3), 120, np.uint8), np.zeros((240, 320), np.uint8)
    portrait[:, 100:300] = cv2.resize(cv2.imread(str(get_sample_data("grace_hopper.jpg", False))), (200, 240))
    label[200:, 180:220] = 1
    cv2.imwrite(str(data / "images" / "0.png"), portrait)
    cv2.imwrite(str(data / "labels" / "0.png"), label)
    material = Material(recipe_with("finetune", label_people=True, input_size=[320, 240]), [data])
    first, *others = material.sources[0].labels
    assert (material.people_found, first[90, 200], np.max(others)) == (1, 4, 2)
    assert np.array_equal(first == 1, label == 1)
    assert not first[:, :90].any()


def write_boxes(folder, count):
    """Draw green crops and red weeds on noise, with YOLO labels."""
    rng = np.random.default_rng(0)
    for name in ("images", "labels"):
        (folder / name).mkdir(parents=True)
    (folder / "classes.txt").write_text("crop\nweed\n")
    for index in range(count):
        rgb, lines = rng.integers(60, 120, (128, 128, 3), np.uint8), []
        for quarter in rng.permutation(4)[: index % 3]:
            side, kind = int(rng.integers(16, 26)), int(rng.integers(2))
            x, y = np.array(divmod(quarter, 2)) * 64 + 32 + rng.integers(-5, 6, 2)
            rgb[y - side : y + side, x - side : x + side] = (255 * kind, 255 * (1 - kind), 0)
            lines.append(f"{kind} {x / 128} {y / 128} {side / 64} {side / 64}")
        cv2.imwrite(str(folder / "images" / f"{index}.png"), rgb[..., ::-1])
        (folder / "labels" / f"{index}.txt").write_text("\n".join(lines))
    (folder / "val.txt").write_text("\n".join(map(str, range(12))))
    return folder


@pytest.mark.parametrize("name", ["turf", "turf-fast"])
def test_tile_classifiers_learn_from_boxes_and_score_on_class_folders(tmp_path, name):
    data = write_boxes(tmp_path / "data", 40)
    (data / "dataset.yaml").write_text(yaml.safe_dump({"rename": {"crop": "weed"}}))
    both = {"encoder": "test_resnet", "steps": {"turf": 50, "turf-fast": 150}[name], "batch_size": 8}
    recipe = recipe_with(name, both, input_size=[128, 128], tile_px=64, distillation__baseline=False)
    result, scores = train(recipe, data, tmp_path / "out")
    assert scores[result["model"]]["mcc"] > 0.9
    segmenter, rgb = Segmenter(tmp_path / "out" / "model.onnx"), np.full((200, 300, 3), 90, np.uint8)
    rgb[120:180, 30:120] = 255, 0, 0
    assert np.array_equal(segmenter(rgb), np.kron([[0, 0], [1, 0]], np.ones((100, 150))))
    for folder, tile in (("Turf", rgb[:100, :150]), ("weeds", rgb[100:, :150])):
        (tmp_path / "tiles" / folder).mkdir(parents=True)
        cv2.imwrite(str(tmp_path / "tiles" / folder / "a.png"), tile[..., ::-1])
    tiles = Dataset(tmp_path / "tiles")
    assert evaluate(segmenter, tiles, tiles.samples())["confusion"] == [[1, 0], [0, 1]]


def test_a_tile_classifier_learns_from_class_folders(tmp_path):
    rng = np.random.default_rng(0)
    for index in range(40):
        rgb, folder = rng.integers(60, 120, (50, 70, 3), np.uint8), tmp_path / "data" / ["turf", "weed"][index % 2]
        rgb[10:40, 20:50, 0] += np.uint8(130 * (index % 2))
        folder.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(folder / f"{index}.png"), rgb)
    (tmp_path / "data" / "val.txt").write_text("\n".join(map(str, range(8))))
    recipe = recipe_with("turf-fast", {"encoder": "test_resnet", "steps": 60}, input_size=[192, 128], tile_px=64)
    assert train(recipe, tmp_path / "data", tmp_path / "out")[1]["alone"]["mcc"] == 1


def test_the_vit_detector_learns_several_boxes_an_image(tmp_path):
    both = {"width": 32, "steps": 150, "batch_size": 8, "augment": "turns", "erase": 0}
    small = {"teacher__encoder": "test_resnet", "student__encoder_rate_factor": 0, "student__learning_rate": 0.005}
    recipe = recipe_with("vit-detector", both, input_size=[128, 128], distillation__baseline=False, **small)
    data = write_boxes(tmp_path / "data", 60)
    result, scores = train(recipe, data, tmp_path / "out")
    assert min(score["map50"] for score in scores.values()) > 0.7
    assert result["networks"]["distilled"]["parameters"] < 6.5e6
    segmenter, rgb = Segmenter(tmp_path / "out" / "model.onnx"), cv2.imread(str(data / "images" / "2.png"))[..., ::-1]
    found = segmenter.detect(rgb, 0.15)
    for centre in np.loadtxt(data / "labels" / "2.txt")[:, 1:3]:
        assert np.abs((found[:, :2] + found[:, 2:4]) / 2 - centre).max(1).min() < 0.08
    assert not np.array_equal(found, segmenter.detect(rgb, 0.15, boxes.prompts(light=0.3, stem=(0.25, 0.25))))
    assert set(np.unique(boxes.paint(found[:1], (64, 64)))) == {0, found[0, 4]}


def test_bad_data_is_named_file_by_file_before_any_training(tmp_path):
    data, recipe = write_dataset(tmp_path / "data", 10), recipe_with("psp-edge", input_size=[64, 64])
    cv2.imwrite(str(data / "labels" / "1.png"), np.zeros((5, 5), np.uint8))
    cv2.imwrite(str(data / "labels" / "9.png"), np.full((64, 96, 3), (9, 99, 199), np.uint8))
    with pytest.raises(InputError, match=r"1\.png is 5×5.*\n.*9\.png has the unknown value"):
        train(recipe, data, tmp_path / "out")
    for path in (data / "labels").iterdir():
        cv2.imwrite(str(path), np.eye(64, 96, dtype=np.uint8))
    with pytest.raises(InputError, match="any pixel of weed"):
        train(recipe, data, tmp_path / "out")
    assert not (tmp_path / "out").exists()
