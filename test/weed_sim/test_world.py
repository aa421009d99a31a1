from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import LineString, Point, box, union_all

from weed_bringup.paths import CONFIG
from weed_bringup.simulation import load_mission, prepare_simulation
from weed_core.grid import BLOCKED
from weed_core.robot import Body
from weed_sim.localiser import draw_map
from weed_sim.scenario import Scenario
from weed_sim.world import make_layout, plants
from weed_sim.world.mesh import Mesh
from weed_sim.world.sdf import write_world

seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("name", ["rows", "hall", "hall-crossing"])
def test_shipped_scenarios_keep_to_the_reference_rig(name):
    mission = load_mission(name, None, [])
    camera, body = mission.camera, mission.body
    assert (camera.width_px, camera.height_px, body.length_m, body.width_m) == (640, 480, 0.42, 0.33)
    assert camera.height_m <= 0.8
    assert np.degrees(camera.field_of_view_rad) <= 110
    assert max(body.max_speed_mps, body.max_accel_mps2, body.max_brake_mps2) <= 2
    assert (camera.noise > 0, mission.odometry_drift, mission.map) == (True, 0.02, name != "rows")


@given(seeds)
def test_rows_keep_to_the_reference_rig(seed):
    layout = make_layout(Scenario(layout="rows", seed=seed))
    x, y, radius, height = layout.crops.T
    across = (y - np.interp(x, *layout.lane.T)) / 0.75 - 0.5
    assert np.abs(across - np.round(across)).max() * 0.75 < 0.05
    assert len(x) / (6 * 80) == pytest.approx(0.9, abs=0.06)
    assert 0.12 <= 2 * radius.min() < 2 * radius.max() <= 0.25
    assert 0.10 <= height.min() < height.max() <= 0.25
    assert 0.03 <= 2 * layout.weeds[:, 2].min() < 2 * layout.weeds[:, 2].max() <= 0.10
    assert len(layout.weeds) / np.ptp(layout.weeds[:, :2], axis=0).prod() == pytest.approx(3, abs=0.2)


@settings(max_examples=30)
@given(seeds, st.sampled_from(["hall", "hall-crossing"]))
def test_a_hall_can_be_crossed_but_not_in_a_straight_line(seed, name):
    layout = make_layout(Scenario(layout=name, seed=seed))
    solid, line = union_all([item.shape for item in layout.obstacles]), LineString([layout.start.xy, layout.goal])
    assert line.distance(solid) < 0.165
    room = box(-10, -10, 10, 10).difference(solid.buffer(0.5))
    assert any(part.contains(line.boundary) for part in getattr(room, "geoms", [room]))
    assert all(crossing.line().crosses(line) and 0.8 <= crossing.speed_mps <= 1.4 for crossing in layout.crossings)
    centres = np.array([Point(item.shape.centroid).coords[0] for item in layout.obstacles])
    assert (draw_map(layout).at(centres) == BLOCKED).tolist() == [item.kind != "crate" for item in layout.obstacles]
    assert {"pillar", "shelf", "crate"} <= {item.kind for item in layout.obstacles}


def test_a_drawn_crop_has_the_size_that_the_referee_judges(tmp_path):
    mesh = Mesh()
    plants.add_crop(mesh, np.array([0, 0, 0.1, 0.2]), np.random.default_rng(0))
    mesh.save(tmp_path / "crop.obj")
    lines = (tmp_path / "crop.obj").read_text().splitlines()
    points = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
    assert np.hypot(*points[:, :2].T).max() == pytest.approx(0.1, abs=0.001)
    assert points[:, 2].max() == pytest.approx(0.2, abs=0.01)


def test_the_seed_decides_the_world(tmp_path):
    def files(folder, seed):
        scenario = Scenario(layout="rows", seed=seed, row_length_m=3)
        write_world(tmp_path / folder, scenario, make_layout(scenario), Body())
        return {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}

    assert files("a", 1) == files("b", 1) != files("c", 2)


@pytest.mark.parametrize("realtime", [False, True])
def test_ros_gz_takes_the_images_only_when_the_world_runs_free(tmp_path, realtime):
    nodes = prepare_simulation("barn", 0, ["sensor=camera"], tmp_path, realtime=realtime, has_ros_gz=True).nodes
    given = {node.name: yaml.safe_load(node.parameters.read_text())["/**"]["ros__parameters"] for node in nodes}

    def topics(path):
        return {row["ros_topic_name"] for row in yaml.safe_load(Path(path).read_text())}

    theirs = topics(given["parameter_bridge"]["config_file"]) if "parameter_bridge" in given else set()
    assert theirs == ({"camera/image_raw"} if realtime else set())
    assert theirs ^ topics(given["bridge"]["topics"]) == topics(CONFIG / "bridge.yaml")
