"""Replays one recording. Frames are decoded and segmented side by side, and everything else happens in their order."""

import contextlib
import os
import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rich.progress import Progress

from weed_core import config, images
from weed_core.console import console
from weed_core.errors import InputError
from weed_core.files import write_json
from weed_core.results import Results
from weed_core.timeline import Kind
from weed_data.recording import Message, Recording, Shot
from weed_eval.jobs import run_jobs
from weed_eval.replay.chain import Chain, Replay, Step
from weed_eval.replay.comparison import MASKS_FILE, Differences, MaskStore, read_baseline
from weed_eval.replay.drive import DRIVE_LEGEND, logged_weeds
from weed_eval.replay.exports import BagFile, VideoFile
from weed_eval.replay.observer import SMALL, Observer
from weed_eval.replay.survey import CAMERA_FILE, Survey, survey
from weed_eval.replay.truth import Truth
from weed_eval.reports.day import Day, Diary, logged_day
from weed_eval.reports.pages import picture_uri, write_page
from weed_eval.reports.strip import GRID_LEGEND
from weed_perception.mapping.feed import implied_by_topic
from weed_perception.segmentation.frame_check import FrameCheck
from weed_perception.segmentation.model_info import SHIPPED_MODELS
from weed_perception.segmentation.vision import Vision
from weed_treatment.log.store import FieldLog

OUTPUTS = ("result.json", "report.html", MASKS_FILE, "replay.mp4", "replay", "field.db", CAMERA_FILE)
MAX_WORKERS = 8
_TRUTH_WAIT_FRAMES = 5


@dataclass(frozen=True)
class Options:
    """`settings` are dotted keys, on top of the robot's settings in the bag."""

    models: Sequence[str] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    topics: Mapping[str, str] = field(default_factory=dict)
    goal: tuple[float, float] | None = None
    truth: Path | None = None
    baseline: Path | None = None
    video: bool = False
    mcap: bool = False
    overwrite: bool = False
    workers: int = 0
    row_spacing_m: float = 0.0


def settings_for(recording: Recording, dotted: Mapping[str, Any]) -> Replay:
    stored = recording.settings()
    flat = config.flatten(stored)
    for key in ("model", "plant_model", "camera.file"):
        name = str(flat.get(key, ""))
        if name and key not in dotted and not (Path(name).is_file() or (SHIPPED_MODELS / f"{name}.onnx").exists()):
            option = {"model": "--model", "camera.file": "--camera"}.get(key, f"--set {key}=FILE")
            raise InputError(f"{recording.path} was recorded with {name}, which is not on this machine. Give {option}.")
    rectified = implied_by_topic(recording.topics.get("image", ""))
    values = config.with_dotted(stored, {**rectified, "treatment.log": "", **dotted})
    return config.validate(Replay, values, "The settings")


def left_out(chain: Chain, recording: Recording) -> list[str]:
    if not recording.frames and recording.bag:
        return [f"{recording.path} has no camera images, so its messages were only counted."]
    camera, notes = (
        chain.settings.camera,
        [f"{count or 'All'} frames have no grid. {why}" for why, count in chain.problems.items()],
    )
    if not (camera.file or "camera_info" in chain.roles):
        notes.append("There are no grids or plans, for want of a calibration. Give --camera FILE, or --row-spacing.")
    elif not (camera.mount or chain.roles & {"tf", "tf_static"}):
        notes.append(
            "There are no grids or plans, for want of the camera's pose. "
            "Give --robot, or --set camera.mount=[x,y,z,roll,pitch,yaw]."
        )
    elif chain.maps and not (chain.has_odometry or chain.where.moves):
        notes.append("There is no odometry, so each grid is from one frame and there is no stitched map.")
    return notes


class _Replayer:
    def __init__(self, recording: Recording, out: Path, options: Options) -> None:
        self.recording, self.out, self.options = recording, out, options
        first = settings_for(
            recording, {**options.settings, **({"model": options.models[0]} if options.models else {})}
        )
        models = options.models or [first.model]
        self.visions = [Vision(first.model_copy(update={"model": name})) for name in models]
        self.truth = Truth(options.truth)
        self.baseline: dict[str, Any] | None = None
        self.stored: MaskStore | None = None
        if options.baseline:
            self.baseline, self.stored = read_baseline(options.baseline)
        first.camera.lens()
        roles = {*recording.topics, *(item.role for item in recording.opening)} if recording.frames else set()
        self.survey: Survey | None = None
        if options.row_spacing_m and not (roles >= {"odom", "camera_info"} and roles & {"tf", "tf_static"}):
            self.survey = survey(recording, first, options.row_spacing_m)
        first = self.survey.save_lens(out) if self.survey else first
        self.odometry = self.survey.odometry() if self.survey and not roles & {"odom", "tf"} else None
        if self.odometry:
            roles.add("odom")
        self.settings = [first.model_copy(update={"model": name}) for name in models]
        self.settings[0] = Replay(**config.with_dotted(first.model_dump(), {"treatment.log": str(out / "field.db")}))
        self.chains = [
            Chain(s, v.classes, roles, options.goal) for s, v in zip(self.settings, self.visions, strict=True)
        ]
        moves = bool(roles & {"odom", "tf"})
        self.observers = [Observer(vision.classes, first.body, recording.frames, moves) for vision in self.visions]
        compared = [vision.classes for vision in self.visions] + ([self.baseline["classes"]] if self.baseline else [])
        self.differences = Differences(compared) if len(compared) > 1 else None
        self.store, self.check, self.unreadable = MaskStore(out, True), FrameCheck(), list[str]()
        self.video = VideoFile(out / "replay.mp4") if options.video else None
        self.bag = BagFile(out / "replay", self.observers[0].colours) if options.mcap else None
        self.diary = Diary()
        self._finished: list[deque[Step]] = [deque() for _ in self.chains]

    def segment(self, shot: Shot) -> list[Step]:
        began_s, rgb, steps = time.perf_counter(), shot.pixels(), []
        decode_ms = (time.perf_counter() - began_s) * 1e3
        for vision in self.visions:
            began_s, masks = time.perf_counter(), vision(rgb)
            times_ms = {"decode": decode_ms, "segment": (time.perf_counter() - began_s) * 1e3}
            steps.append(Step(shot.name, shot.stamp_s, shot.frame_id, rgb, *masks, times_ms, photo=shot.photo))
        return steps

    def take(self, event: Message | Future[list[Step]]) -> None:
        try:
            if isinstance(event, Future):
                steps = event.result()
                self._compare(steps)
                fault = self.check.fault(steps[0].rgb)
                self._locate(steps[0])
                for index, (chain, step) in enumerate(zip(self.chains, steps, strict=True)):
                    step.fault = fault
                    self._observe(index, chain.add(step))
            elif event.role == "truth":
                self.truth.hear(event.record.decode())
            elif self.chains[0].maps or event.role in Diary.ROLES:
                message = event.record.decode()
                self.diary.hear(event.role, message, event.record.recorded_s + self.recording.stamp_offset_s)
                for index, chain in enumerate(self.chains):
                    chain.hear(event.role, message)
                    self._observe(index, chain.done())
        except InputError as error:
            self.unreadable += [str(error)][: 10 - len(self.unreadable)]

    def _locate(self, step: Step) -> None:
        if self.odometry:
            odom_from_base = self.odometry.update(step.rgb, step.stamp_s)
            for chain in self.chains:
                chain.where.add_pose(odom_from_base, self.odometry.velocity, step.stamp_s)

    def _compare(self, steps: Sequence[Step]) -> None:
        small = [images.resize_mask(step.mask, SMALL) for step in steps]
        self.store.put(steps[0].name, small[0])
        earlier = [self.stored.get(steps[0].name)] if self.stored else []
        if self.differences and all(mask is not None for mask in earlier):
            self.differences.add(steps[0], [*small, *(mask for mask in earlier if mask is not None)])

    def _observe(self, index: int, steps: Iterator[Step], flush: bool = False) -> None:
        """A label may be recorded a little after its frame."""
        waiting, observer = self._finished[index], self.observers[index]
        waiting += steps
        while len(waiting) > _TRUTH_WAIT_FRAMES * ("truth" in self.recording.topics and not flush):
            step = waiting.popleft()
            observer.add(
                step,
                images.resize_mask(step.mask, SMALL),
                self.truth.of(step.name, observer.classes, step.photo, (step.rgb.shape[1], len(step.rgb))),
            )
            if self.video and not index:
                self.video.add(observer.strip(step))
            if self.bag and not index:
                self.bag.add(step)

    def finish(self) -> None:
        for index, chain in enumerate(self.chains):
            self._observe(index, chain.done(flush=True), flush=True)
        for opened in (self.video, self.bag, self.store, self.chains[0].weeder):
            if opened:
                opened.close()


def replay(path: Path, out: Path, options: Options) -> dict[str, Any]:
    """Write result.json and report.html, and return the first."""
    if options.baseline and out.resolve() in (options.baseline.resolve(), options.baseline.resolve().parent):
        raise InputError("The results would replace their own baseline. Choose another --out.")
    recording = Recording(path, options.topics)
    camera_file = options.settings.get("camera.file")
    results = Results(out, OUTPUTS, options.overwrite, [path, options.truth, camera_file and Path(camera_file)])
    try:
        with results.staged() as folder:
            return _publish(*_replayed(recording, folder, options), out)
    except sqlite3.Error as error:
        raise InputError(f"Cannot write the results in {out}: {error}.") from error


def _replayed(recording: Recording, out: Path, options: Options) -> tuple[_Replayer, float]:
    """Return the finished run, and its seconds."""
    run, workers = _Replayer(recording, out, options), options.workers or min(MAX_WORKERS, len(os.sched_getaffinity(0)))
    cv2.setNumThreads(1)
    queue: deque[Message | Future[list[Step]]] = deque(item for item in recording.opening if item.role == "tf_static")
    began_s, running = time.perf_counter(), 0
    with (
        ThreadPoolExecutor(workers) as pool,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        task = progress.add_task(f"Replaying {recording.path.name}".replace("[", "("), total=recording.frames)
        for event in recording.events() if recording.frames or not recording.bag else ():
            queue.append(pool.submit(run.segment, event) if isinstance(event, Shot) else event)
            running += isinstance(event, Shot)
            while queue and (running > 2 * workers or len(queue) > 1000):
                if isinstance(queue[0], Future):
                    running -= 1
                    progress.advance(task)
                run.take(queue.popleft())
        for waiting in queue:
            run.take(waiting)
    run.finish()
    if not recording.bag and not run.observers[0].frames:
        raise InputError(" ".join([*recording.notes, *run.unreadable]))
    return run, time.perf_counter() - began_s


def _replay_job(path: Path, out: Path, options: Options) -> dict[str, Any]:
    try:
        return replay(path, out, options)
    except InputError as error:
        return {"recording": str(path), "error": str(error)}


def replay_all(paths: Sequence[Path], out: Path, options: Options, jobs: int, ray: str) -> list[dict[str, Any]]:
    """Several recordings each get a folder in `out`, and one that cannot be read does not stop the others."""
    if len(paths) == 1:
        return [replay(paths[0], out, options)]
    common = Path(os.path.commonpath([path.resolve().parent for path in paths]))
    names = ["-".join(path.resolve().relative_to(common).parts) for path in paths]
    if len(set(names)) < len(names):
        raise InputError("Two of the recordings have the same name.")
    each = [
        replace(options, baseline=options.baseline and options.baseline / name, workers=int(jobs > 1)) for name in names
    ]
    return list(
        run_jobs(_replay_job, list(zip(paths, map(out.joinpath, names), each, strict=True)), jobs, ray, "Replaying")
    )


def _day(run: _Replayer) -> Day:
    """The stops are those that were recorded. The missed weeds are this replay's own."""
    start_s = run.observers[0].timing.first_s or 0.0
    events = [event for event in run.diary.finish() if event.end_s >= start_s]
    if not run.chains[0].weeder:
        return Day(events, start_s, run.diary.errors_m)
    with contextlib.closing(FieldLog(run.out / "field.db", read_only=True)) as log:
        return replace(logged_day(log, events), start_s=start_s, errors_m=run.diary.errors_m)


def _ending(day: Day) -> list[str]:
    """Name what was stopping the robot when the recording ended."""
    stops = [event for event in day.events if event.kind is Kind.STOP and event.is_going_on]
    return [f"When the recording ended: {event.reason}" for event in stops]


def _publish(run: _Replayer, seconds: float, out: Path) -> dict[str, Any]:
    recording, first = run.recording, run.observers[0]
    models = [
        {"model": settings.model, **observer.summary()}
        for settings, observer in zip(run.settings, run.observers, strict=True)
    ]
    notes = [*recording.notes, *run.unreadable, *left_out(run.chains[0], recording)]
    if run.survey:
        notes += run.survey.notes
    if run.odometry and run.odometry.lost:
        notes.append(f"The ground's motion could not be measured in {run.odometry.lost} frames.")
    if run.chains[0].weeder and (offset_s := run.chains[0].weeder.earth.clock_offset_s):
        notes.append(f"Fixes are stamped {offset_s:+.0f} s from odometry, so they count from when they arrived.")
    notes += [f"In {count} frames: {trouble}" for trouble, count in run.chains[0].fix_troubles.items()]
    used = first.grids if run.chains[0].maps else first.frames - first.untrusted
    field_log, weeds = logged_weeds(run.out / "field.db") if run.chains[0].weeder else (None, np.empty((0, 3)))
    drawn = first.drive.picture(weeds)
    day = _day(run)
    notes += _ending(day)
    if first.untrusted:
        notes.append(f"{first.untrusted} frames are black, white, blank or frozen, so they were not mapped.")
    if run.options.truth and not first.scores.images:
        notes.append(f"No mask in {run.options.truth} is named after a frame.")
    result = {
        "recording": str(recording.path),
        "out": str(out),
        "messages": dict(recording.bag.counts) if recording.bag else {},
        "topics": recording.topics,
        **models[0],
        "used_fraction": used / recording.frames if recording.frames else None,
        "frames_per_s": first.frames / seconds,
        "duration_s": first.timing.elapsed_s,
        **first.timing.counts,
        "timing_faults": first.timing.events,
        "difference": run.differences.mean if run.differences else None,
        "models": models + ([run.baseline] if run.baseline else []),
        "camera": run.survey.camera if run.survey else None,
        "field_log": field_log,
        "timeline": [
            {"kind": event.kind.value, "reason": event.reason, "start_s": event.start_s, "end_s": event.end_s}
            for event in day.shown_events
        ],
        "notes": notes,
    }
    write_page(
        run.out / "report.html",
        Path(__file__).parents[1] / "templates" / "replay.html.jinja",
        result=result,
        frames=first.pictures,
        day=day if run.chains[0].weeder or "diagnostics" in recording.topics else None,
        modes=first.drive.mode_meanings(),
        drive=drawn and (picture_uri(drawn[0]), drawn[1]),
        drive_legend=DRIVE_LEGEND,
        stitched=first.map_picture(),
        worst=run.differences.worst() if run.differences else [],
        class_legend={name: tuple(first.colours[index].tolist()) for index, name in enumerate(first.classes)},
        grid_legend=GRID_LEGEND,
    )
    write_json(run.out / "result.json", result)
    return result
