"""Times the commands as a user runs them, on generated inputs from small to large."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from weed_core import images
from weed_core.camera import Lens
from weed_core.camera_files import write_camera_file
from weed_core.console import console
from weed_core.errors import InputError
from weed_core.images import Pixels
from weed_core.jobs import JobDetails
from weed_perception import Segmenter
from weed_treatment.log.store import FieldLog, Weed

FOLDERS = {(320, 240): 400, (640, 480): 400, (3840, 2160): 40}  # Photos of each size.
MAP_SIDES, WEEDS, LABELLED_PHOTOS = (100, 1265, 4000), (10, 100_000, 1_000_000), (30, 300, 3000)
Row = dict[str, Any]
# In a small process of its own, since a child's peak memory starts at its parent's.
_STOPWATCH = """
import resource, subprocess, sys, time
start_s = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start_s, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def _timed(command: str, given: str, *arguments: Any) -> Row:
    words = [sys.executable, *(["-m", "weed_bringup", *command.split()[1:]] * command.startswith("weed"))]
    with console.status(f"{command}: {given}"):
        run = subprocess.run([sys.executable, "-c", _STOPWATCH, *words, *map(str, arguments)], capture_output=True)
    if run.returncode:
        raise InputError(f"{command} failed on {given}. {run.stderr.decode(errors='replace')}")
    seconds, peak_kb = map(float, run.stdout.split())
    return {"command": command, "input": given, "seconds": seconds, "peak_mb": round(peak_kb / 1024)}


def made_up_photo(size: tuple[int, int], seed: int) -> tuple[Pixels, Pixels]:
    """Return green spots on grainy brown ground, and a mask in which the large ones are crop and the rest weeds."""
    rng, mask = np.random.default_rng(seed), np.zeros((480, 640), np.uint8)
    for x, y, radius in rng.integers([0, 0, 2], [640, 480, 16], (40, 3)).tolist():
        cv2.circle(mask, (x, y), radius, 1 if radius > 8 else 2, -1)
    mask = images.resize_mask(mask, size)
    rgb = images.colourise(mask, np.array([(120, 95, 70)] + [(70, 130, 60)] * 255, np.uint8))
    return cv2.add(rgb, rng.integers(0, 24, rgb.shape, np.uint8)), mask


def _photos(folder: Path, size: tuple[int, int], count: int) -> Path:
    """One piece of ground, which passes below the camera."""
    folder.mkdir()
    ground = made_up_photo(size, 0)[0]
    for index in range(count):
        images.write_image(folder / f"{index}.jpg", np.roll(ground, 5 * index, 0))
    return folder


def _limit_per_s(model: str, files: Sequence[Path], writes: bool) -> float:
    """The rate of decoding and the network alone, on every core. `writes` adds encoding a mask and a photo."""
    segmenter = Segmenter(model, threads=1)

    def process(path: Path) -> None:
        mask = segmenter(rgb := images.decode_image(path.read_bytes()))
        for pixels, suffix in ((mask, ".png"), (rgb, ".jpg")) * writes:
            images.encode_image(pixels, suffix)

    start_s = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(process, files))
    return len(files) / (time.perf_counter() - start_s)


def _streams(work: Path, model: str) -> Iterator[Row]:
    """A rate is from the difference between a folder and one a tenth as long, so that start-up does not count."""
    write_camera_file(work / "camera.yaml", Lens((640, 480), (230.0, 230.0), (319.5, 239.5)))
    mapped = ("--camera", work / "camera.yaml", "--set", "camera.mount=[0.2,0,0.7,0,0.7,0]")
    for size, count in FOLDERS.items():
        name, counts = "×".join(map(str, size)), (count // 10, count)
        folders = [_photos(work / f"{name}-{each}", size, each) for each in counts]
        runs: dict[tuple[str, str], Sequence[Any]] = {("weed segment", ""): ()}
        runs |= {("weed replay", ", masks"): (), ("weed replay", ", grids and plans"): mapped} if size[0] == 640 else {}
        for (command, what), options in runs.items():
            options = (*options, "--model", model, "--out", work / "out", "--overwrite")
            short, long = (
                _timed(command, f"{each} JPEGs of {name}{what}", folder, *options)
                for each, folder in zip(counts, folders, strict=True)
            )
            rate = (counts[1] - counts[0]) / (long["seconds"] - short["seconds"])
            limit = _limit_per_s(model, list(folders[1].iterdir()), command == "weed segment")
            yield from (short, long | {"frames_per_s": rate, "share_of_limit": rate / limit})


def _maps(work: Path) -> Iterator[Row]:
    for side in MAP_SIDES:
        cells = np.full((side, side), 254, np.uint8)
        cells[: side * 2 // 3, side // 2] = 0
        images.write_image(work / "map.png", cells)
        thresholds = {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.25}
        about = {"image": "map.png", "resolution": 0.05, "origin": [0, 0, 0], **thresholds}
        (work / "map.yaml").write_text(yaml.safe_dump(about))
        ends = ("--start", 1, side / 20 - 1, "--goal", side / 20 - 1, side / 20 - 1)
        yield _timed("weed plan", f"{side}² cells, round a wall", work / "map.yaml", *ends)


def _logs(work: Path) -> Iterator[Row]:
    for count in WEEDS:
        log, rng = FieldLog(work / f"{count}.db"), np.random.default_rng(0)
        log.begin_job(JobDetails(), "", 0, ordered=False)
        for _ in range(count):
            x, y = (rng.random(2) * (count / 10) ** 0.5).tolist()
            log.save_weed(Weed(None, x, y, None, 0.02, 1, "treated", 0))
        log.commit()
        log.close()
        yield _timed("weed field export", f"{count:,} weeds", work / f"{count}.db", "--out", work / f"map-{count}")


def bench_train() -> list[Row]:
    """Time all of `finetune` but its steps, whose cost does not depend on the number of photos."""
    rows, done = [], 0
    with tempfile.TemporaryDirectory() as name:
        data = Path(name, "data")
        data.mkdir()
        for count in LABELLED_PHOTOS:
            for index in range(done, count):
                for ending, pixels in zip((".jpg", "_mask.png"), made_up_photo((640, 480), index), strict=True):
                    images.write_image(data / f"{index}{ending}", pixels)
            options, done = ("--data", data, "--set", "max_steps=1", "--out", Path(name, str(count))), count
            rows.append(_timed("weed train finetune", f"{count:,} photos, one step", *options))
    return rows


def bench_scale(model: str) -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        first = (_photos(work / "one", (640, 480), 1), "--model", model, "--out", work / "first")
        return [
            _timed("python", "import numpy, cv2", "-c", "import numpy, cv2"),
            _timed("weed", "--help", "--help"),
            _timed("weed segment", "one photo", *first),
            *_streams(work, model),
            *_maps(work),
            *_logs(work),
        ]
