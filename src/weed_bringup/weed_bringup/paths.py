"""Where the shipped settings are, and where results go by default."""

import itertools
import time
from pathlib import Path

CONFIG = Path(__file__).parent / "config"


def new_run_folder(name: str) -> Path:
    """Create and return an unused folder under runs/."""
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count():
        folder = Path("runs", f"{stem}-{attempt}" if attempt else stem)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder
