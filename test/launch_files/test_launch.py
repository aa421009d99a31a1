import json
import subprocess
import time
from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest", reason="launch comes only with a full ROS install")

from ament_index_python import get_package_share_directory  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch.launch_description_sources import PythonLaunchDescriptionSource  # noqa: E402
from launch_pytest.actions import ReadyToTest  # noqa: E402

from hardware import drive_rover  # noqa: E402


@launch_pytest.fixture
def simulation(tmp_path):
    path = Path(get_package_share_directory("weed_bringup"), "launch", "sim.launch.py")
    arguments = {"scenario": "rows", "seed": "7", "set": "row_length_m=4 people=0", "out": str(tmp_path)}
    include = IncludeLaunchDescription(PythonLaunchDescriptionSource(str(path)), launch_arguments=arguments.items())
    return LaunchDescription([include, ReadyToTest()])


@pytest.mark.launch(fixture=simulation)
def test_the_launch_file_drives_a_mission(tmp_path, launch_context):
    deadline = time.monotonic() + 600
    while not launch_context.is_shutdown and time.monotonic() < deadline:
        time.sleep(0.2)
    assert json.loads((tmp_path / "result.json").read_text())["success"]
    assert (tmp_path / "report.html").exists()


def test_the_robot_file_drives_other_hardware_and_its_bag_plays_through_the_nodes(tmp_path):
    def launch(name, *arguments):
        return ["ros2", "launch", "weed_bringup", f"{name}.launch.py", *arguments, f"out:={tmp_path / name}"]

    assert drive_rover(
        tmp_path, {"robot": launch("robot", f"robot:={tmp_path / 'rover.yaml'}", "record:=true", "use_sim_time:=true")}
    )["success"]
    subprocess.run(launch("replay", f"bag:={tmp_path / 'robot' / 'bag'}", "rate:=0"), check=True, timeout=300)
    played = json.loads((tmp_path / "replay" / "playback.json").read_text())
    assert played["answered"] >= played["frames"] - 3 > 30
