"""ros2 launch weed_bringup sim.launch.py scenario:=rows"""

import shlex

from ament_index_python import get_packages_with_prefixes

from weed_bringup.launching import actions, describe
from weed_bringup.simulation import load_mission, prepare_simulation
from weed_core.errors import InputError
from weed_sim.faults import needs_signals

ARGUMENTS = {
    "scenario": ("rows", "field, rows, hall, hall-crossing, barn, turf, or a YAML file."),
    "seed": ("", "Decides the world."),
    "realtime": ("false", "Run free instead of in lock-step."),
    "gui": ("false", "Show Gazebo."),
    "overwrite": ("false", "Replace the results of an earlier run."),
}


def start(given):
    overrides = shlex.split(given["set"]) + ([f"seed={given['seed']}"] if given["seed"] else [])
    if needs_signals(fault := load_mission(given["scenario"], None, overrides).fault):
        raise InputError(f"The fault {fault} signals processes, which only `weed sim` does.")
    flags = {name: given[name] for name in ("realtime", "gui", "overwrite")}
    flags["has_ros_gz"] = "ros_gz_bridge" in get_packages_with_prefixes()
    return actions(prepare_simulation(given["scenario"], None, overrides, given["out"], **flags))


def generate_launch_description():
    return describe(ARGUMENTS, start)
