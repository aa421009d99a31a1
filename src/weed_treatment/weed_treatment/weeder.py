"""Plants in; pulses out. A weed is on the disk before its first pulse leaves, so it is never treated twice."""

import contextlib
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import shapely

from weed_core.boundary import Boundary
from weed_core.causes import Cause, Reason
from weed_core.geometry import Floats, Pose2
from weed_core.grid import Grid
from weed_core.jobs import JobDetails
from weed_core.localisation import Localisation
from weed_core.robot import NO_WEED, Plant, Pulse, Velocity
from weed_core.timeline import Timeline
from weed_treatment.boom import LEAST_SPEED_MPS, Sweep
from weed_treatment.log.coverage import Coverage
from weed_treatment.log.jobs import Jobs
from weed_treatment.log.overview import Overview
from weed_treatment.log.placing import Placing
from weed_treatment.log.recognition import Recogniser
from weed_treatment.log.store import FieldLog, Weed
from weed_treatment.log.wetting import TREATED_SHARE, Wetted, Wetting, wetted_share
from weed_treatment.settings import WeederSettings
from weed_treatment.targets import WETTED, State, Target, Targets
from weed_treatment.valves.driver import MAX_LATENCY_S
from weed_treatment.valves.witness import Verdict, Witness

PERIODS_S = 0.02, 0.3  # Of frames: the shortest and the longest that are planned for.
ACCEL_MEMORY_S = 0.1
SPRAYING_COMMIT_S = 0.1  # A power cut must not take litres off the record.
COMMIT_PERIOD_S = 1.0
LEAST_INSIDE_RADII = 0.6  # A weed whose middle is nearer to the boom's end is left for the next pass.
UNPLACED = Reason(Cause.POSITION, "Nothing is treated until fix and half a metre of driving have placed the robot.")
EMPTY_TANK = Reason(Cause.TANK, "The tank is empty.")


@dataclass(frozen=True)
class Sight:
    """One frame, in the odometry frame. `view_m` outlines where plants were looked for."""

    stamp_s: float
    pose: Pose2
    velocity: Velocity
    plants: Sequence[Plant]
    view_m: Floats
    crops: Grid | None = None


class Weeder:
    """Give `earth` the fixes, `witness` what became of the pulses, and `timeline` what the other nodes say.

    `hold` says why the robot must stand, since it would pass weeds untreated. `problem` names any lesser trouble too.
    """

    def __init__(self, settings: WeederSettings, timeline: Timeline | None = None) -> None:
        self.settings = settings
        self.log = FieldLog(Path(settings.treatment.log) if settings.treatment.log else None)
        self.jobs = Jobs(settings, self.log)
        self.placing = Placing(self.log, self.jobs.boundary)
        self.earth = self.placing.earth
        self.witness = Witness(settings)
        self.timeline = timeline or Timeline()
        self.targets = Targets()
        self.overview = Overview(self.log, dry_run=False)
        self.period_s = PERIODS_S[1]
        self.clock_offset_s = 0.0  # From the frames' stamps to the time of day.
        self._coverage = Coverage(settings, self.log, self.placing)
        self._recogniser = Recogniser(self.log)
        self._wetting = Wetting(settings.boom)
        self._patches: dict[int, list[shapely.Polygon]] = defaultdict(list)
        self._passed_s: dict[Target, float] = {}  # Their spray may still be falling.
        self._last: Sight | None = None
        self._accel_mps2 = 0.0
        self._odometry_jumps = 0
        self._has_jumped = False
        self._commit_due_s = -math.inf
        self._log_fault: Reason | None = None

    @property
    def tank(self) -> float:
        """The share that is left, or NaN if that is not known."""
        full_l = self.settings.boom.tank_l
        if self._log_fault or not (full_l and self.log.job.details.nozzle_flow_l_per_min):
            return math.nan
        return max(1 - self.log.tank_used_l / full_l, 0.0)

    @property
    def hold(self) -> Reason | None:
        if self._log_fault or not self.settings.boom.nozzles or self._last is None:
            return self._log_fault
        if fault := self.witness.problem(self._last.stamp_s):
            return Reason(Cause.VALVES, fault)
        if not (self.placing.is_placed or self.earth.is_live):
            return Reason(Cause.POSITION, f"This job is on the earth. {self.earth.trouble}")
        return EMPTY_TANK if self.tank == 0 and not self.witness.is_dry_run else None

    @property
    def problem(self) -> Reason | None:
        if not self.placing.is_placed:
            return self.hold or UNPLACED
        trouble = self.earth.trouble if self.earth.newest else None
        return self.hold or (Reason(Cause.POSITION, trouble) if trouble else None)

    def locate(self, where: Localisation) -> None:
        """Call this before each update."""
        self.earth.update(where)
        self._has_jumped |= where.jumps != self._odometry_jumps
        self._odometry_jumps = where.jumps

    def update(self, sight: Sight) -> list[Pulse]:
        """Take one frame. Return pulses that last until the next has reached the valves, however late that is."""
        pulses = []
        if not self._log_fault:
            with self._writing():
                pulses = self._work(sight)
                if not 0 < self._commit_due_s - sight.stamp_s <= COMMIT_PERIOD_S:
                    self._commit()
                    self._commit_due_s = sight.stamp_s + COMMIT_PERIOD_S
        if self._log_fault:
            return []
        self.witness.planned(sight.stamp_s, pulses)
        return pulses

    def order_job(self, details: JobDetails, boundary: Boundary | None, stamp_s: float) -> Reason | None:
        """Begin a job, or return why that cannot be done. So do the next two."""
        with self._writing():
            self._forget_targets()
            self._commit()
            self.jobs.order(details, boundary, stamp_s)
            self._open_job()
            self._commit()
        return self._log_fault

    def amend_job(self, details: JobDetails, boundary: Boundary | None) -> Reason | None:
        with self._writing():
            self.jobs.amend(details, boundary)
            self.placing.fence_in(self.jobs.boundary)
            self._commit()
        return self._log_fault

    def refill(self) -> Reason | None:
        with self._writing():
            self.log.refill()
            self._commit()
        return self._log_fault

    def covered(self, pose: Pose2, stamp_s: float) -> Grid:
        return self._coverage.grid(pose, stamp_s, self.witness.is_dry_run)

    def close(self) -> None:
        with contextlib.closing(self.log), self._writing():  # If this fails, all but the last second is kept.
            if not self._log_fault:
                self._forget_targets()
                self._commit()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            text = f"The field log cannot be written: {error}. Free some space, and start again."
            self._log_fault = Reason(Cause.DISK, text)

    def _commit(self) -> None:
        if self.log.job.id:
            for event in self.timeline.take_changed():
                self.log.save_event(event)
        self.log.commit()

    def _open_job(self) -> None:
        self._clear_targets()
        self.log.set_clock_offset(self.clock_offset_s)
        self.placing.open_job(self.jobs.boundary)
        self.overview = Overview(self.log, self.witness.is_dry_run)

    def _work(self, sight: Sight) -> list[Pulse]:
        stamp_s = sight.stamp_s
        self._keep_placed(sight)
        self._measure_motion(sight)
        left = self.targets.update(sight.plants, sight.view_m, sight.pose)
        self._wetting.move(stamp_s, sight.pose)
        self._take_openings(stamp_s)
        if not self.placing.is_placed:
            return []

        self._record_spray(self._wetting.landed(stamp_s), stamp_s)
        for target in left:
            self._pass(target, stamp_s)
        self._settle(self.witness.known_until_s(stamp_s), stamp_s)
        self._record_way(sight)
        sweep = Sweep(self.settings.boom, sight.pose, sight.velocity, self._accel_mps2, self.period_s + MAX_LATENCY_S)
        return self._treat(sweep, stamp_s)

    def _keep_placed(self, sight: Sight) -> None:
        if self._has_jumped:
            self.placing.odometry_jumped()
        if self._has_jumped or (self._last and sight.stamp_s < self._last.stamp_s):
            self._forget_targets()
        if self.jobs.choose(sight.stamp_s):
            self._open_job()
        has_moved_to_earth = self.placing.update(math.dist(sight.pose.xy, self._last.pose.xy) if self._last else 0.0)
        if has_moved_to_earth or self.overview.dry_run != self.witness.is_dry_run:
            self.overview = Overview(self.log, self.witness.is_dry_run)

    def _take_openings(self, stamp_s: float) -> None:
        openings = self.witness.take_openings(stamp_s)
        if openings and not self.witness.is_dry_run:
            self.log.add_valve_time(sum(opening.end_s - opening.start_s for opening in openings))
            self._commit_due_s = min(self._commit_due_s, stamp_s + SPRAYING_COMMIT_S)
        self._wetting.add([opening for opening in openings if NO_WEED not in opening.weed_ids])

    def _record_way(self, sight: Sight) -> None:
        self._coverage.track(sight.pose, sight.stamp_s)
        if self.witness.verdict is Verdict.CLOSED:
            self._coverage.idle(sight.pose)
        elif sight.velocity.speed_mps > LEAST_SPEED_MPS:
            for mark in self._coverage.work(sight.pose, sight.crops, sight.stamp_s, self.witness.is_dry_run):
                self.overview.add_mark(mark)

    def _measure_motion(self, sight: Sight) -> None:
        if self._last and (step_s := sight.stamp_s - self._last.stamp_s) > 0:
            self.period_s = float(np.clip(step_s, *PERIODS_S))
            body = self.settings.body
            accel_mps2 = (sight.velocity.speed_mps - self._last.velocity.speed_mps) / step_s
            accel_mps2 = float(np.clip(accel_mps2, -body.max_brake_mps2, body.max_accel_mps2))
            self._accel_mps2 += min(step_s / ACCEL_MEMORY_S, 1) * (accel_mps2 - self._accel_mps2)
        self._last = sight

    def _forget_targets(self) -> None:
        """Their places or times no longer hold. What the valves did to them is still logged."""
        if self._last:
            self._take_openings(self._last.stamp_s)
            self._record_spray(self._wetting.restart(), self._last.stamp_s)
            for target in self.targets.near:
                if target.state is State.UNCONFIRMED and self.witness.verdict is Verdict.CLOSED:
                    self._pass(target, self._last.stamp_s)
            if self.placing.is_placed:
                self._settle(math.inf, self._last.stamp_s)
        self._clear_targets()

    def _clear_targets(self) -> None:
        self.targets = Targets()
        self._wetting = Wetting(self.settings.boom)
        self._passed_s.clear()
        self._patches.clear()
        self._coverage.lift()
        self._last = None
        self._has_jumped = False

    def _treat(self, sweep: Sweep, stamp_s: float) -> list[Pulse]:
        settings = self.settings.treatment
        coming = [each for each in self.targets.near if not each.passed and each.sightings >= settings.min_sightings]
        ahead_m, left_m = sweep.relative(np.array([target.position_m for target in coming]), [0, -1])
        pulses = []
        for target, (first_m, last_m), aside_m in zip(coming, ahead_m.T, np.abs(left_m[0]), strict=True):
            if not target.id and target.confidence >= settings.min_confidence:
                self._enter(target, stamp_s)
            reach_m = target.radius_m + settings.margin_m
            if first_m < -reach_m:
                self._pass(target, stamp_s)
            elif target.id and not target.passed and last_m < reach_m and self.witness.verdict is not Verdict.CLOSED:
                pulses += self._aim(target, aside_m, sweep, stamp_s)
        return pulses

    def _enter(self, target: Target, stamp_s: float) -> None:
        """Put a weed in the log, or find it there."""
        tracked_ids = self._ids_ahead()
        logged = self._recogniser.find(self._as_logged(target, stamp_s), tracked_ids)
        if logged and (logged.state in WETTED or (logged.state == State.DRY_RUN and self.witness.is_dry_run)):
            target.recognise(logged.id or 0)
            return
        if logged and logged.id and logged.id not in tracked_ids:
            target.id = logged.id
        self._save(target, stamp_s)

    def _ids_ahead(self) -> set[int]:
        """A new target is none of these. It may be one that was passed, since odometry slips in a turn."""
        return {target.id for target in self.targets.near if not target.passed}

    def _is_treated_already(self, target: Target, stamp_s: float) -> bool:
        """Look again at the last moment, when its place is known best."""
        logged = self._recogniser.in_same_place(self._as_logged(target, stamp_s), self._ids_ahead())
        if logged is None or logged.state not in WETTED:
            return False
        self.log.drop_weed(target.id)
        target.recognise(logged.id or 0)
        return True

    def _aim(self, target: Target, aside_m: float, sweep: Sweep, stamp_s: float) -> list[Pulse]:
        settings = self.settings
        is_under_boom = aside_m + LEAST_INSIDE_RADII * target.radius_m < settings.boom.width_m / 2
        is_sure = target.confidence >= settings.treatment.min_confidence
        if (target.state is State.WAITING and not (is_sure and is_under_boom)) or self._reason_to_spare(target):
            return []
        fence = self.placing.fence
        allowed = partial(fence.holds, margin_m=settings.boom.spacing_m / 2) if fence else None
        pulses = sweep.pulses(target, settings.treatment, allowed)
        if pulses and target.state is State.WAITING and not self.witness.is_dry_run:
            if self._is_treated_already(target, stamp_s):
                return []
            target.state = State.UNCONFIRMED
            self._save(target, stamp_s)
            self._commit_due_s = stamp_s
        return pulses

    def _reason_to_spare(self, target: Target) -> State | None:
        """Return why a weed must not be treated, if it must not."""
        settings = self.settings.treatment
        if target.trusted_sightings < settings.min_sightings:
            return State.UNTRUSTED
        if target.crop_gap_m <= settings.crop_buffer_m:
            return State.NEAR_CROP
        if self.placing.fence and not self.placing.fence.holds(target.position_m[None])[0]:
            return State.NEAR_BOUNDARY
        return None

    def _pass(self, target: Target, stamp_s: float) -> None:
        if target.id and not target.passed:
            self._passed_s[target] = stamp_s
        target.passed = True

    def _record_spray(self, landed: Iterable[Wetted], stamp_s: float) -> None:
        for wetted in landed:
            area_m2 = wetted.area_m2 * self.placing.scale  # Odometry measured its length, and not its width.
            self.log.add_spray(wetted.weed_id, stamp_s, area_m2, wetted.open_s, self.witness.is_dry_run)
            self._patches[wetted.weed_id].append(wetted.patch)

    def _settle(self, known_until_s: float, stamp_s: float) -> None:
        """Give each passed weed its last state, once all that the valves did to it is known and has landed."""
        wait_s = self.settings.boom.valve_lag_s + self.period_s
        for target in [target for target, passed_s in self._passed_s.items() if passed_s + wait_s <= known_until_s]:
            del self._passed_s[target]
            patches = self._patches.pop(target.id, [])
            if not patches:
                target.state = self._reason_to_spare(target) or State.MISSED
            elif self.witness.is_dry_run:
                target.state = State.DRY_RUN
            elif wetted_share(patches, target.position_m, target.radius_m) >= TREATED_SHARE:
                target.state = State.TREATED
            else:
                target.state = State.PARTLY_TREATED
            self._save(target, stamp_s)
            self.overview.add_weed(self._as_logged(target, stamp_s))

    def _as_logged(self, target: Target, stamp_s: float) -> Weed:
        x, y = self.placing.to_log(target.position_m)[0].tolist()
        error_m = self.placing.error_m
        return Weed(target.id or None, x, y, error_m, target.radius_m, target.confidence, target.state.value, stamp_s)

    def _save(self, target: Target, stamp_s: float) -> None:
        target.id = self.log.save_weed(self._as_logged(target, stamp_s))
