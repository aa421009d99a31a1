import json
import time
from pathlib import Path

import pytest

launch_pytest = pytest.importorskip("launch_pytest", reason="launch comes only with a full ROS install")

from ament_index_python import get_package_share_directory  # noqa: E402
from launch import LaunchDescription  # noqa: E402
from launch.actions import IncludeLaunchDescription  # noqa: E402
from launch.launch_description_sources import PythonLaunchDescriptionSource  # noqa: E402
from launch_pytest.actions import ReadyToTest  # noqa: E402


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
