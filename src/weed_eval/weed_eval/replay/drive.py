"""What a replay found along the way: the distance, the rows, the modes and the weeds."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_core.images import CLASS_COLOURS, Pixels
from weed_core.rows import Mode, mode_shares
from weed_eval.reports.job.record import totals
from weed_eval.reports.strip import GRID_LEGEND
from weed_perception.mapping.mapper import Scene
from weed_treatment.log.store import FieldLog

STEP_M = 0.25  # Distance is summed in steps this long, so that a swaying camera adds none.
MAX_MARKS = 2000
PICTURE_PX = 1100, 500
MARGIN_M = 0.5
DRIVE_LEGEND = {"rows": CLASS_COLOURS["crop"], "weeds": CLASS_COLOURS["weed"], "driven": GRID_LEGEND["A* plan"]}


class Drive:
    """Keeps at most MAX_MARKS places along the way, however long that is."""

    def __init__(self) -> None:
        self._modes: Counter[str] = Counter()
        self._frames_with_rows = 0
        self._spacings_m = 0.0
        self._steps = 0
        self._stepped_m = 0.0
        self._stepped_to_m: Floats | None = None
        self._at_m = np.zeros(2)
        self._steps_a_mark = 1
        self._marks: list[tuple[Floats, list[Floats]]] = []

    def add(self, scene: Scene, pose: Pose2) -> None:
        if scene.mode:
            self._modes[scene.mode] += 1
        if scene.rows:
            self._frames_with_rows += 1
            self._spacings_m += scene.rows.spacing_m
        self._at_m = pose.xy
        if self._stepped_to_m is not None:
            step_m = math.dist(pose.xy, self._stepped_to_m)
            if step_m < STEP_M:
                return
            self._stepped_m += step_m
        self._stepped_to_m = pose.xy
        if self._steps % self._steps_a_mark == 0:
            self._marks.append((pose.xy, _middle_parts(scene)))
        self._steps += 1
        if len(self._marks) > MAX_MARKS:
            self._marks = self._marks[::2]
            self._steps_a_mark *= 2

    def summary(self, frames: int) -> dict[str, Any]:
        last_step_m = 0.0 if self._stepped_to_m is None else math.dist(self._at_m, self._stepped_to_m)
        found = self._frames_with_rows
        rows = {"found_fraction": found / max(frames, 1), "spacing_m": self._spacings_m / found if found else None}
        return {
            "distance_m": self._stepped_m + last_step_m,
            "rows": rows if self._modes else None,
            "modes": mode_shares(self._modes) if self._modes else {},
        }

    def mode_meanings(self) -> dict[str, float]:
        return {Mode(name).meaning: count / self._modes.total() for name, count in self._modes.items()}

    def picture(self, weeds: Floats) -> tuple[Pixels, float] | None:
        """Draw the drive from above, with weeds as rows of (x, y, radius). Return it, and its width in metres."""
        lines = [line for _, rows in self._marks for line in rows]
        if len(self._marks) < 2 or not (lines or len(weeds)):
            return None
        path_m = np.array([*(at_m for at_m, _ in self._marks), self._at_m])
        points_m = np.vstack([path_m, weeds[:, :2], *lines])
        corner_m = np.array([points_m[:, 0].min() - MARGIN_M, points_m[:, 1].max() + MARGIN_M])
        size_m = np.ptp(points_m, axis=0) + 2 * MARGIN_M
        px_per_m = float(np.min(PICTURE_PX / size_m))
        picture = np.full((*np.ceil(size_m[::-1] * px_per_m).astype(int), 3), (239, 234, 223), np.uint8)

        def pixels(points_m: Floats) -> np.ndarray:
            return np.rint((points_m - corner_m) * [px_per_m, -px_per_m]).astype(np.int32)

        cv2.polylines(picture, list(map(pixels, lines)), False, DRIVE_LEGEND["rows"], 3, cv2.LINE_AA)
        cv2.polylines(picture, [pixels(path_m)], False, DRIVE_LEGEND["driven"], 2, cv2.LINE_AA)
        for centre, radius_m in zip(pixels(weeds[:, :2]).tolist(), weeds[:, 2], strict=True):
            cv2.circle(picture, centre, max(2, round(radius_m * px_per_m)), DRIVE_LEGEND["weeds"], -1, cv2.LINE_AA)
        return picture, float(size_m[0])


def _middle_parts(scene: Scene) -> list[Floats]:
    """The middle of each row is what has been seen best."""
    if scene.rows is None:
        return []
    middle = scene.rows.lines_m.shape[1] // 2
    return list(scene.rows.lines_m[:, max(middle - 2, 0) : middle + 2])


def logged_weeds(path: Path) -> tuple[dict[str, Any], Floats]:
    """Return a field log's totals, and its weeds in the odometry frame. Those of a log on the earth are left out."""
    log = FieldLog(path, read_only=True)
    weeds = [] if log.job.origin else log.rows("SELECT x, y, radius_m FROM weeds").fetchall()
    summary = totals(log)
    log.close()
    return summary, np.reshape(weeds, (-1, 3))
