import os

from hypothesis import Phase, settings

from weed_bringup.graph import private_network
from weed_core import hub
from weed_sim.gazebo.server import private_transport

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, phases=[Phase.generate]
)
settings.load_profile("seeded")
os.environ.update(private_network() | private_transport())
hub.limit_timeouts()

SLOW_FOLDERS = {"simulation", "nodes", "launch_files"}
SLOW_FILES = {"test_adapt.py", "test_extras.py", "test_judge.py", "test_recipes.py", "test_training.py"}


def pytest_collection_modifyitems(items):
    """`./weed test --quick` leaves out what is marked slow."""
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS or item.path.name in SLOW_FILES:
            item.add_marker("slow")
