"""Files as version 0.4.0 wrote or shipped them, which must never be changed. Its field log is in test_log.py."""

from pathlib import Path

import pytest

from flat_world import FlatWorld
from helpers import blocks
from weed_bringup.robot import load_robot, node_settings
from weed_core import config
from weed_perception import Segmenter
from weed_training import networks
from weed_training.hardware import predicted_mask

RELEASED = Path(__file__).parent / "0.4.0"


def test_a_model_gives_the_masks_that_it_learned():
    rgb, truth = blocks(128, 128, seed=99)
    segmenter = Segmenter(RELEASED / "model.onnx")
    assert list(segmenter.classes) == ["soil", "crop", "weed"]
    assert (segmenter(rgb) == truth).mean() > 0.95


def test_trainable_weights_give_the_same_network_as_their_model():
    path = RELEASED / "model.safetensors"
    recipe = networks.stored_recipe(path)
    network = networks.build(recipe.student.model_copy(update={"start": str(path)}), recipe).eval()
    rgb, _ = blocks(128, 128, seed=99)
    assert (predicted_mask(network, rgb) == Segmenter(RELEASED / "model.onnx")(rgb)).mean() > 0.99


def test_a_robot_file_keeps_every_value_and_describes_its_nodes():
    robot = load_robot(str(RELEASED / "robot.yaml"))
    written = config.flatten(config.read_yaml(RELEASED / "robot.yaml"))
    written["treatment.log"] = str(Path.home() / "field.db")
    assert robot.body.corners().tolist() == written.pop("body.footprint_m")
    loaded = config.flatten(robot.model_dump())
    assert {key: loaded[key] for key in written} == written
    assert {"segmenter", "mapper", "planner", "safety", "weeder"} <= {name for _, name in node_settings(robot)}


@pytest.mark.slow
def test_a_scenario_is_driven_to_its_end(tmp_path):
    world = FlatWorld(tmp_path, str(RELEASED / "scenario.yaml"), 0, "row_length_m=3", "rows=2", "people=0")
    result = world.run().referee.result()
    assert (result["success"], result["rows_covered"]) == (True, 2)
    assert result["weeds_treated"] >= 0.8 * result["weeds_total"] > 0
