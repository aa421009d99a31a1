"""What a replay measures and keeps for its report, in memory that does not grow with the recording."""

import array
import math
import zlib
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from weed_core import images
from weed_core.geometry import Floats, Pose2
from weed_core.grid import UNKNOWN, Grid
from weed_core.images import Pixels
from weed_core.robot import Body
from weed_eval.metrics.pixels import Scores
from weed_eval.replay.chain import Step
from weed_eval.replay.drive import Drive
from weed_eval.reports.pages import picture_uri
from weed_eval.reports.strip import GRID_LEGEND, draw_grid, draw_strip, grid_colours

MAX_PICTURES, MAX_EVENTS, MAX_TRACK_POINTS = 200, 50, 2000
SMALL = (160, 120)
MAP_PX = 900
PLAN_HORIZON_S = 2.0
GAP_PERIODS = 3.0


class Stitcher:
    """All the grids on one canvas, whose cells double whenever the robot would leave it."""

    def __init__(self) -> None:
        self.canvas: Grid | None = None

    def add(self, grid: Grid) -> None:
        corners_m = grid.extent()
        while self.canvas is None or np.abs(self.canvas.to_cells(corners_m) - MAP_PX / 2).max() > MAP_PX / 2:
            old = self.canvas
            spanned_m = np.vstack([corners_m, old.extent()]) if old else corners_m
            side_m = max(grid.resolution_m, 1.3 * np.ptp(spanned_m, axis=0).max() / MAP_PX)
            origin = Pose2.at((spanned_m.min(0) + spanned_m.max(0) - side_m * MAP_PX) / 2)
            self.canvas = Grid(np.full((MAP_PX, MAP_PX), UNKNOWN, np.int8), side_m, origin)
            if old:
                self._paste(self.canvas, old)
        self._paste(self.canvas, grid)

    @staticmethod
    def _paste(canvas: Grid, grid: Grid) -> None:
        (left, top), (right, bottom) = (
            bound(canvas.to_cells(grid.extent()), 0).clip(0, MAP_PX) for bound in (np.min, np.max)
        )
        move = np.linalg.solve(canvas.world_from_cell(), grid.world_from_cell())[:2] - [[0, 0, left], [0, 0, top]]
        size = max(1, int(right - left)), max(1, int(bottom - top))
        cells = cv2.warpAffine(grid.cells.view(np.uint8), move, size, flags=cv2.INTER_NEAREST, borderValue=255).view(
            np.int8
        )
        np.copyto(canvas.cells[top:, left:][: size[1], : size[0]], cells, where=cells != UNKNOWN)

    def picture(self, driven_m: Floats, plans: Sequence[Floats]) -> tuple[Pixels, float] | None:
        """Return the known part with north up, and its width in metres."""
        if self.canvas is None or not (self.canvas.cells != UNKNOWN).any():
            return None
        left, top, width, height = cv2.boundingRect((self.canvas.cells != UNKNOWN).view(np.uint8))
        zoom = max(1, MAP_PX // max(width, height))
        cells = self.canvas.cells[top : top + height, left : left + width].repeat(zoom, 0).repeat(zoom, 1)
        picture = images.colourise(cells.view(np.uint8), grid_colours())
        for lines, colour, thickness in ((plans, GRID_LEGEND["A* plan"], 1), ([driven_m], GRID_LEGEND["next 3 s"], 2)):
            points = [
                (self.canvas.origin.to_local(line) / self.canvas.resolution_m - [left, top]) * zoom for line in lines
            ]
            cv2.polylines(picture, [line.astype(np.int32) for line in points], False, colour, thickness, cv2.LINE_AA)
        return np.ascontiguousarray(picture[::-1]), width * self.canvas.resolution_m


class Timing:
    """Gaps and faults in the frames' stamps."""

    def __init__(self) -> None:
        self.events: list[dict[str, Any]] = []
        self.counts = {"gaps": 0, "clock_jumps": 0, "repeated_stamps": 0}
        self.first_s: float | None = None
        self.elapsed_s = 0.0
        self._last_s = math.nan
        self._periods_s = deque[float](maxlen=15)

    def add(self, stamp_s: float) -> None:
        if self.first_s is None:
            self.first_s = stamp_s
        step_s = stamp_s - self._last_s
        self._last_s = stamp_s
        usual_s = sorted(self._periods_s)[len(self._periods_s) // 2] if self._periods_s else math.inf
        kind = (
            "clock_jumps"
            if step_s < 0
            else "repeated_stamps"
            if step_s == 0
            else "gaps" * (step_s > GAP_PERIODS * usual_s)
        )
        if kind:
            self.counts[kind] += 1
            self.events += [{"kind": kind, "at_s": self.elapsed_s, "step_s": step_s}][: MAX_EVENTS - len(self.events)]
        if step_s > 0:
            self._periods_s.append(step_s)
            self.elapsed_s += step_s


class Observer:
    """Follows one model through a recording of about `frames` frames."""

    def __init__(self, classes: Sequence[str], body: Body, frames: int, moves: bool) -> None:
        self.classes, self.body, self.colours, self.moves = list(classes), body, images.palette(classes), moves
        self.scores, self.stitcher, self.timing = Scores(classes), Stitcher(), Timing()
        self.drive = Drive()
        self.pictures: list[dict[str, Any]] = []
        self.frames = self.grids = self.plans = self.untrusted = 0
        self._stride = max(math.ceil(frames / MAX_PICTURES), min(5, frames // 30), 1)
        self._times_ms: dict[str, array.array[float]] = defaultdict(lambda: array.array("f"))
        self._digests, self._recent, self._flicker = {"masks": 0, "grids": 0}, deque[Pixels](maxlen=3), 0.0
        self._driven_m: list[Floats] = []
        self._shown_plans: list[Floats] = []
        self._open_plans, self._strayed_m, self._strays = deque[tuple[float, Floats]](), 0.0, 0

    def strip(self, step: Step) -> Pixels:
        scene = step.scene
        grid = draw_grid(scene.grid, step.pose, self.body, step.plan, step.track, scene.people) if scene else None
        return draw_strip(images.with_rows(step.rgb, scene.rows_px if scene else []), step.mask, self.colours, grid)

    def add(self, step: Step, small: Pixels, truth: Pixels | None) -> None:
        shown, self.frames = self.frames % self._stride == 0, self.frames + 1
        self.timing.add(step.stamp_s)
        self.untrusted += bool(step.fault)
        for stage, time_ms in (*step.times_ms.items(), ("total", sum(step.times_ms.values()))):
            self._times_ms[stage].append(time_ms)
        self._digests["masks"] = zlib.crc32(np.ascontiguousarray(step.mask).data, self._digests["masks"])
        self._recent.append(small)
        if len(self._recent) == 3:
            before, middle, after = self._recent
            self._flicker += np.count_nonzero((before == after) & (before != middle)) / small.size
        if truth is not None:
            self.scores.add(truth, images.resize_mask(step.mask, truth.shape[::-1]))
        if step.scene:
            self.drive.add(step.scene, step.pose)
            self._add_scene(step, step.scene.grid, shown)
        if shown:
            self.pictures.append(
                {
                    "name": step.name,
                    "time_s": round(self.timing.elapsed_s, 2),
                    "fault": step.fault,
                    "picture": picture_uri(self.strip(step)),
                }
            )
            if len(self.pictures) > 2 * MAX_PICTURES:  # The recording is longer than it said.
                self.pictures, self._shown_plans, self._stride = (
                    self.pictures[::2],
                    self._shown_plans[::2],
                    2 * self._stride,
                )

    def _add_scene(self, step: Step, grid: Grid, shown: bool) -> None:
        self._digests["grids"] = zlib.crc32(grid.cells.data, self._digests["grids"])
        self.grids, self.plans = self.grids + 1, self.plans + bool(len(step.plan))
        if not self.moves:
            return
        if self.grids % 10 == 1:
            self.stitcher.add(grid)
        spacing_m = 0.05 * 2 ** (self.grids // (10 * MAX_TRACK_POINTS))
        if not self._driven_m or math.dist(self._driven_m[-1], step.pose.xy) > spacing_m:
            self._driven_m = [*self._driven_m[:: 1 + (len(self._driven_m) > MAX_TRACK_POINTS)], step.pose.xy]
        if len(step.plan):
            self._open_plans.append((self.timing.elapsed_s, step.plan))
            self._shown_plans += [step.plan[:60:4].copy()] * shown
        while self._open_plans and (
            self.timing.elapsed_s - self._open_plans[0][0] >= PLAN_HORIZON_S or len(self._open_plans) > 300
        ):
            self._strayed_m += float(np.linalg.norm(self._open_plans.popleft()[1] - step.pose.xy, axis=1).min())
            self._strays += 1

    def map_picture(self) -> tuple[str, float] | None:
        drawn = self.stitcher.picture(np.reshape(self._driven_m, (-1, 2)), self._shown_plans)
        return drawn and (picture_uri(drawn[0]), drawn[1])

    def summary(self) -> dict[str, Any]:
        stages = {
            stage: dict(zip(("p50", "p99"), np.percentile(times, [50, 99]).tolist(), strict=True))
            for stage, times in self._times_ms.items()
        }
        scores = self.scores.summary()
        return {
            "frames": self.frames,
            "grids": self.grids,
            "plans": self.plans,
            "untrusted_frames": self.untrusted,
            **self.drive.summary(self.frames),
            "latency_ms": stages.pop("total", {"p50": None, "p99": None}),
            "stage_ms": stages,
            "flicker": self._flicker / (self.frames - 2) if self.frames > 2 else None,
            "plan_deviation_m": self._strayed_m / self._strays if self._strays else None,
            "labelled_frames": scores["images"],
            **{key: scores[key] for key in ("miou", "weighted_iou", "plant_iou", "iou")},
            "digests": {name: f"{value:08x}" for name, value in self._digests.items()},
            "classes": self.classes,
        }
