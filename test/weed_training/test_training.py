import json
import math
import signal
import subprocess
import sys
import time

import onnx
import pytest
import torch
import yaml
from safetensors import safe_open
from safetensors.torch import load_file

from helpers import blocks, weed, write_dataset
from weed_perception import Segmenter
from weed_training.losses import label_loss, soft_target_loss
from weed_training.network import SegNet, pack
from weed_training.recipe import Recipe

TINY = {"encoder": "mobilenetv4_conv_small_050", "pretrained": False, "crop_size": [128, 128], "batch_size": 4}
RECIPE = {
    "classes": ["soil", "crop", "weed"],
    "input_size": [128, 128],
    "teacher": TINY | {"steps": 80, "learning_rate": 0.01},
    "student": TINY | {"steps": 330, "learning_rate": 0.01, "pixel_gate": True, "half_resolution_context": True},
    "refined": TINY | {"steps": 5, "learning_rate": 1e-5, "pixel_gate": True, "half_resolution_context": True},
}


def test_label_loss_on_a_worked_example():
    scores = torch.tensor([[[0.8, 0.6, 0.3], [0.2, 0.4, 0.7]]]).log()
    labels = torch.tensor([[0, 0, 1]])
    iou = (1.4 / (1.7 + 2 - 1.4) + 0.7 / (1.3 + 1 - 0.7)) / 2
    assert label_loss(scores, labels) == pytest.approx(-math.log(0.8 * 0.6 * 0.7) / 3 + 1 - iou)
    assert label_loss(scores, labels, 1) == pytest.approx(-(math.log(0.8 * 0.6) / 2 + math.log(0.7)) / 2 + 1 - iou)


def test_soft_target_loss_on_a_worked_example():
    # At temperature 2, odds of 9 to 1 soften to 3 to 1.
    teacher = torch.tensor([9.0, 1.0]).log().reshape(1, 2, 1).expand(3, 2, 5)
    expected = 4 * (0.75 * math.log(0.75 / 0.5) + 0.25 * math.log(0.25 / 0.5))
    assert soft_target_loss(torch.zeros(3, 2, 5), teacher, 2.0) == pytest.approx(expected, rel=1e-5)


def test_a_killed_run_resumes_and_its_models_learn(tmp_path):
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(RECIPE))
    data, out = write_dataset(tmp_path / "data", 20), tmp_path / "out"
    arguments = ["train", tmp_path / "recipe.yaml", "--data", data, "--out", out, "--json"]
    with subprocess.Popen([sys.executable, "-m", "weed_bringup", *map(str, arguments)]) as first:
        while first.poll() is None and not (out / "distilled" / "checkpoint.ckpt").exists():
            time.sleep(0.1)
        time.sleep(0.3)
        first.send_signal(signal.SIGKILL)

    changed = weed(*arguments, "--set", "student.steps=5")
    assert (changed.returncode, "--overwrite" in changed.stderr) == (2, True)
    run = weed(*arguments)
    assert run.returncode == 0, run.stderr
    assert ("distilled: step 100/" in run.stderr, "distilled: step 300/" in run.stderr) == (False, True)
    networks = json.loads(run.stdout)["networks"]
    assert list(networks) == ["teacher", "distilled", "refined", "alone"]
    assert all(network["validation"][str(data)]["miou"] > 0.85 for network in networks.values())

    rgb, mask = blocks(200, 300, seed=99)
    assert (Segmenter(out / "model.onnx")(rgb) == mask).mean() > 0.9
    model = onnx.load(out / "model.onnx")
    assert (model.ir_version, model.opset_import[0].version) == (8, 17)
    assert "distilled" in (out / "report.html").read_text()
    teacher, taught, _, alone = (torch.load(out / name / "checkpoint.ckpt")["state_dict"] for name in networks)
    assert all(
        torch.equal(value, taught[key.replace("network", "teacher", 1)]) for key, value in teacher.items() if "." in key
    )
    assert not torch.equal(taught["network.head.weight"], alone["network.head.weight"])


def test_an_image_in_two_lists_is_refused(tmp_path):
    (write_dataset(tmp_path) / "test.txt").write_text("1")
    run = weed("train", "field", "--data", tmp_path, "--out", tmp_path / "out")
    assert (run.returncode, "1.png is in both train.txt and test.txt" in run.stderr) == (2, True)


@pytest.mark.parametrize("name", ["field", "hall"])
def test_shipped_trainable_weights_are_those_of_the_shipped_model(name):
    segmenter = Segmenter(name)
    path = segmenter.path.with_suffix(".safetensors")
    with safe_open(path, "pt") as file:
        recipe = Recipe.model_validate_json(file.metadata()["recipe"])
    network = SegNet(
        (recipe.refined or recipe.student).model_copy(update={"pretrained": False}), len(recipe.classes)
    ).eval()
    network.load_state_dict(load_file(path))
    rgb = blocks(640, 480)[0]
    with torch.no_grad():
        agree = network(torch.tensor(rgb[None])).argmax(1) == pack(torch.tensor(segmenter(rgb)[None]))
    assert agree.float().mean() > 0.99
