"""ros2 launch weed_bringup replay.launch.py bag:=DIR"""

import shlex
from pathlib import Path

from weed_bringup.cli.common import pairs
from weed_bringup.launching import actions, describe
from weed_bringup.playback import prepare_playback, replay_settings

ARGUMENTS = {
    "bag": (None, "The recording."),
    "robot": ("", "A robot file, in place of the settings in the bag."),
    "topics": ("", "ROLE=TOPIC choices, separated by spaces."),
    "rate": ("1", "Times the recorded speed; 0 for as fast as the nodes answer."),
    "record": ("false", "Write a bag of what the nodes make of it."),
}


def start(given):
    settings, topics = replay_settings(given["robot"], shlex.split(given["set"])), pairs(shlex.split(given["topics"]))
    return actions(
        prepare_playback(
            Path(given["bag"]).expanduser(), settings, topics, given["out"], given["rate"], given["record"]
        )
    )


def generate_launch_description():
    return describe(ARGUMENTS, start)
