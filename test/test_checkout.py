import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def launch(tmp_path):
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "WEED_CACHE": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    return subprocess.run([ROOT / "weed", "--help"], env=environment, capture_output=True, text=True, check=False)


def test_a_failed_build_is_reported_and_starts_afresh(tmp_path):
    front_end = tmp_path / "micromamba"
    front_end.write_text('#!/bin/sh\nmkdir "$4" && touch "$4/half-done" && echo "network is down"\nexit 1\n')
    front_end.chmod(0o755)
    for _ in range(2):  # The second mkdir succeeds only if the remains of the first were cleared.
        run = launch(tmp_path)
        assert (run.returncode, "network is down" in run.stderr) == (2, True)


def test_the_settings_page_is_up_to_date():
    environment = os.environ | {"PYTHONUTF8": "1"}
    generated = subprocess.check_output([sys.executable, ROOT / "tools" / "reference.py"], env=environment)
    assert generated == (ROOT / "docs" / "settings.md").read_bytes()
