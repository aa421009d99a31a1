"""A plain colcon install space, whose source tree is gone."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hardware import ROVER, drive_rover
from helpers import weed
from weed_bringup.robot import load_robot
from weed_bringup.runner import node_command
from weed_bringup.starting import prepare_robot

ROOT = Path(__file__).parents[2]
PACKAGES = sorted(path.parent.name for path in ROOT.glob("src/*/setup.py"))


def without_the_checkout(name):
    """Keep the built messages, and none of the checkout's Python packages."""
    return [part for part in os.environ[name].split(os.pathsep) if not set(Path(part).parts) & set(PACKAGES)]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Give the install folder, and the environment of some of its packages."""
    folder = tmp_path_factory.mktemp("workspace")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__", "weed_msgs"))
    paths = {name: without_the_checkout(name) for name in ("PYTHONPATH", "AMENT_PREFIX_PATH")}
    bare = os.environ | {name: os.pathsep.join(parts) for name, parts in paths.items()}
    subprocess.run([sys.executable, "-m", "colcon", "build"], cwd=folder, env=bare, check=True, capture_output=True)
    for name in ("src", "build"):
        shutil.rmtree(folder / name)

    def environment(packages, *first):
        prefixes = [folder / "install" / name for name in packages]
        own = [*first, *(next(prefix.glob("lib/python*/site-packages")) for prefix in prefixes)], prefixes
        return {name: os.pathsep.join(map(str, [*ours, *paths[name]])) for name, ours in zip(paths, own, strict=True)}

    return folder / "install", environment


def test_it_runs_a_simulation(installed, tmp_path):
    install, environment = installed
    command = [install / "weed_bringup/lib/weed_bringup/weed", "sim", "barn", "--seed", "1", "--out", tmp_path]
    assert subprocess.run(command, env=os.environ | environment(PACKAGES), check=False).returncode == 0


def test_the_robots_packages_drive_other_hardware_with_no_torch_and_no_gazebo(installed, tmp_path):
    (install, environment), absent = installed, tmp_path / "absent"
    absent.mkdir()
    for name in ("torch", "gz"):
        (absent / f"{name}.py").write_text("raise ImportError")
    robots = environment(sorted(set(PACKAGES) - {"weed_sim", "weed_training"}), absent)
    (tmp_path / "rover.yaml").write_text(ROVER)
    robot = prepare_robot(load_robot(str(tmp_path / "rover.yaml")), tmp_path / "robot", record=True, sim_time=True)
    commands = {
        node.name: [
            *("env", *map("=".join, robots.items())),
            *(str(install / node.package / "lib" / node.package / node.name), *node_command(node)[1:]),
        ]
        for node in robot.nodes
    }
    assert drive_rover(tmp_path, commands)["success"]
    replayed = json.loads(weed("replay", tmp_path / "robot" / "bag", "--out", tmp_path / "replay", "--json").stdout)
    assert (replayed["topics"]["image"], replayed["frames"] > 30, replayed["notes"]) == ("/rover/front/image", True, [])
