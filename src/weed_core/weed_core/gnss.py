"""Ties the drifting odometry frame to the earth with satellite fixes, and knows how far that tie can be trusted."""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weed_core import decoding
from weed_core.earth import Plane
from weed_core.geometry import Floats
from weed_core.localisation import Localisation

# A receiver's error along one axis where it states none, by NavSatStatus: single, satellite-aided and RTK.
ASSUMED_SIGMAS_M = {0: 2.5, 1: 1.0, 2: 0.03}
STATUS_UNKNOWN = -2  # A driver that never sets the status sends this.
LEAST_SIGMA_M = 0.01
MOST_SIGMA_M = 10.0
PRECISE_SIGMA_M = 0.1
SIGMAS_IN_ERROR = 2.5  # A circle of this many holds 95% of the errors.
DRIFT_PER_M = 0.04  # Odometry's error along one axis, with that of its heading.

SPACING_M = 0.09  # Between the fixes of the fit.
FITTED_M = 5.0
SPREADS_M = 0.15, 1.0  # The fixes must spread this much to give a heading: the best ones, and the poorest.
SCALES = 0.9, 1.1
MOST_SIGMA_RATIO = 2.0  # A fix that is this much poorer than what is known already adds nothing.

JUMP_M = 0.3  # Between two fixes, beyond what their errors and the way driven explain.
JUMP_PER_M = 0.2
FAR_ORIGIN_M = 100.0
SILENT_S = 2.5
MAX_DELAY_S = 0.9  # A fix whose stamp is further from odometry's is on another clock, as GPS time is 18 s ahead.


@dataclass(frozen=True)
class Fix:
    stamp_s: float
    frame: str
    longitude: float
    latitude: float
    sigma_m: float


def fix_from_message(message: Any) -> Fix | None:
    """Take a NavSatFix. Return None if it has no usable position."""
    status = message.status.status
    variance_m2 = max(message.position_covariance[0], message.position_covariance[4])
    is_stated = 0 < variance_m2 < math.inf
    if status < 0 and not (status == STATUS_UNKNOWN and is_stated):
        return None
    sigma_m = math.sqrt(variance_m2) if is_stated else ASSUMED_SIGMAS_M.get(status, ASSUMED_SIGMAS_M[0])
    is_on_earth = abs(message.latitude) <= 90 and abs(message.longitude) <= 180
    is_unset = message.latitude == message.longitude == 0
    if is_unset or not is_on_earth or sigma_m > MOST_SIGMA_M or variance_m2 == math.inf:
        return None
    stamp_s = decoding.seconds(message.header.stamp)
    return Fix(stamp_s, message.header.frame_id, message.longitude, message.latitude, max(sigma_m, LEAST_SIGMA_M))


@dataclass(frozen=True)
class _Tie:
    """One place of the antenna, as x + iy in the odometry frame and on the plane."""

    local_m: complex
    earth_m: complex
    sigma_m: float
    driven_m: float


class Georeference:
    """Fits a shift, a turn and a scale to the last 5 m. It is `ready` once the robot has moved about half a metre."""

    def __init__(self, plane: Plane | None = None) -> None:
        self.plane = plane
        self._picks_plane = plane is None
        self.clock_offset_s = 0.0
        self.newest: Fix | None = None
        self._heard = False
        self._waiting: deque[Fix] = deque(maxlen=10)
        self._now_s = math.nan
        self._odometry_jumps = 0
        self._driven_m = 0.0
        self._at_m: Floats | None = None
        self._turn = 1 + 0j
        self._shift_m = 0j
        self._forget()

    def _forget(self) -> None:
        self.ready = False
        self._ties: deque[_Tie] = deque()
        self._last: _Tie | None = None
        self._jumped_m = 0j

    @property
    def scale(self) -> float:
        """The true length of one of odometry's metres."""
        return abs(self._turn)

    @property
    def is_live(self) -> bool:
        return self.newest is not None and abs(self._now_s - self.newest.stamp_s) < SILENT_S

    @property
    def error_m(self) -> float:
        """How far the robot may be from where `to_plane` puts it. After a jump, either side of it may be right."""
        return SIGMAS_IN_ERROR * self._sigma_m() + abs(self._jumped_m) if self.ready else math.inf

    @property
    def trouble(self) -> str | None:
        """What is wrong with the fixes, if anything is."""
        if self.newest is None:
            return "The GNSS receiver has no fix." if self._heard else "Nothing has come on fix."
        if not self.is_live:
            return "The GNSS fix is lost."
        if self._jumped_m:
            return f"The GNSS position jumped by {abs(self._jumped_m):.1f} m."
        if self.newest.sigma_m > PRECISE_SIGMA_M:
            return "The GNSS fix is not a fixed RTK solution."
        return None

    def add_fix(self, message: Any) -> None:
        """Take a NavSatFix. Its pose may come later, so `update` uses it."""
        self._heard = True
        if (fix := fix_from_message(message)) is None:
            return
        if abs(fix.stamp_s - self._now_s) > MAX_DELAY_S:
            self.clock_offset_s = fix.stamp_s - self._now_s
            fix = replace(fix, stamp_s=self._now_s)
        self.newest = fix
        self._waiting.append(fix)

    def update(self, where: Localisation) -> None:
        self._now_s = where.stamp_s
        if where.jumps != self._odometry_jumps:
            self._odometry_jumps = where.jumps
            self._forget()
        elif self._at_m is not None:
            self._driven_m += math.dist(self._at_m, where.pose.xy)
        self._at_m = where.pose.xy
        while self._waiting and not 1e-6 < self._waiting[0].stamp_s - where.stamp_s <= MAX_DELAY_S:
            fix = self._waiting.popleft()
            if antenna := where.in_odom(fix.frame, fix.stamp_s) or where.in_odom(where.base_frame, fix.stamp_s):
                self._add(antenna.xy, fix)

    def move_to(self, plane: Plane | None) -> None:
        """Measure from another origin, or from the next fix. It is `ready` again after a little driving."""
        self.plane = plane
        self._picks_plane = plane is None
        self._forget()

    def to_plane(self, points_m: Floats) -> Floats:
        moved = np.reshape(points_m, (-1, 2)) @ [1, 1j] * self._turn + self._shift_m
        return np.column_stack([moved.real, moved.imag])

    def to_odom(self, points_m: Floats) -> Floats:
        moved = (np.reshape(points_m, (-1, 2)) @ [1, 1j] - self._shift_m) / self._turn
        return np.column_stack([moved.real, moved.imag])

    def _sigma_m(self) -> float:
        """A receiver's errors last for minutes, so many fixes are no better than the best."""
        return min(
            (tie.sigma_m + DRIFT_PER_M * (self._driven_m - tie.driven_m) for tie in self._ties), default=math.inf
        )

    def _add(self, antenna_m: Floats, fix: Fix) -> None:
        if fix.sigma_m > MOST_SIGMA_RATIO * max(self._sigma_m(), PRECISE_SIGMA_M):
            return
        tie = _Tie(complex(*antenna_m), self._on_plane(fix), fix.sigma_m, self._driven_m)
        if self._last is not None:
            self._notice_jump(self._last, tie)
        self._last = tie
        if not self._ties or abs(tie.local_m - self._ties[-1].local_m) >= SPACING_M:
            self._ties.append(replace(tie, earth_m=tie.earth_m - self._jumped_m))
            while self._ties[0].driven_m < self._driven_m - FITTED_M:
                self._ties.popleft()
            self._fit()

    def _on_plane(self, fix: Fix) -> complex:
        """A receiver's first fix may be anywhere, so the origin is not final until the robot has been placed."""
        degrees = np.array([fix.longitude, fix.latitude])
        if self.plane is None or (self._picks_plane and np.linalg.norm(self.plane.to_metres(degrees)) > FAR_ORIGIN_M):
            self.plane = Plane(fix.longitude, fix.latitude)
            self._forget()
        return complex(*self.plane.to_metres(degrees)[0])

    def _notice_jump(self, before: _Tie, now: _Tie) -> None:
        """Keep a jump out of the fit, and in mind until the fixes jump back."""
        allowed_m = JUMP_M + SIGMAS_IN_ERROR * math.hypot(before.sigma_m, now.sigma_m)
        allowed_m += JUMP_PER_M * (now.driven_m - before.driven_m)
        moved_m = now.earth_m - before.earth_m
        driven_m = now.local_m - before.local_m
        if not self.ready:
            if abs(abs(moved_m) - abs(driven_m)) > allowed_m:
                self._ties.clear()
        elif abs(unexplained_m := moved_m - self._turn * driven_m) > allowed_m:
            self._jumped_m += unexplained_m
            if abs(self._jumped_m) < allowed_m:
                self._jumped_m = 0j

    def _fit(self) -> None:
        local_m = np.array([tie.local_m for tie in self._ties])
        earth_m = np.array([tie.earth_m for tie in self._ties])
        weights = np.array([tie.sigma_m for tie in self._ties]) ** -2
        weights /= weights.sum()
        local_mean_m = weights @ local_m
        earth_mean_m = weights @ earth_m
        spread_m = math.sqrt(weights @ np.abs(local_m - local_mean_m) ** 2)
        if spread_m >= np.clip(SIGMAS_IN_ERROR * self._sigma_m(), *SPREADS_M):
            turn = np.vdot(weights * (local_m - local_mean_m), earth_m - earth_mean_m) / spread_m**2
            self._turn = np.clip(abs(turn), *SCALES) * np.exp(1j * np.angle(turn))
            self.ready = True
            self._picks_plane = False
        self._shift_m = earth_mean_m - self._turn * local_mean_m
