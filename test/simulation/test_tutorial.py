"""The tutorial's commands, as they stand on its page."""

import json
import re
import shlex
from pathlib import Path

from fields import Field, write_walk
from helpers import weed
from weed_perception.calibration.rows import phone_lens

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
SHORTER = {"adapt": ["--set", "student.steps=60"], "sim": ["--set", "row_length_m=4", "--set", "score_masks=false"]}


def blocks_of(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_a_video_leads_to_a_model_a_weed_map_and_a_drive(tmp_path):
    write_walk(tmp_path / "walk.mp4", Field(weeds_per_m2=8), phone_lens((640, 480)), frames=12, step_m=0.1)
    (robot,) = blocks_of("yaml")
    (tmp_path / "my-robot.yaml").write_text(robot)
    for line in "".join(blocks_of("bash")).splitlines():
        launcher, command, *arguments = shlex.split(line)
        run = weed(command, *arguments, *SHORTER.get(command, []), cwd=tmp_path)
        assert (launcher, run.returncode) == ("./weed", 0), line + run.stdout + run.stderr

    named = re.findall(r"`(runs/[^`]+)`", PAGE)
    assert [path for path in named if not (tmp_path / path).exists()] == []
    mapped, driven = (
        json.loads((tmp_path / "runs" / name / "result.json").read_text()) for name in ("my-map", "first-drive")
    )
    assert mapped["rows"]["found_fraction"] > 0.9
    assert (driven["rows_covered"], driven["weeds_treated"] > 0) == (2, True)
