"""Progress, time left, tank, battery and GNSS, as the page shows them."""

import math
from collections import deque
from typing import NamedTuple

from weed_console.link import JobNews, News
from weed_console.settings import ConsoleSettings
from weed_core import decoding
from weed_core.gnss import PRECISE_SIGMA_M, SIGMAS_IN_ERROR

UNKNOWN = "–"
MOST_UNFINISHED = 0.99
RATE_SAMPLES = 600
LEAST_RATE_S = 5.0
MOST_STEP_S = 2.0


class Gauge(NamedTuple):
    name: str
    text: str
    is_low: bool = False


class Gauges:
    def __init__(self, settings: ConsoleSettings) -> None:
        self._settings = settings
        self._steps: deque[tuple[float, float]] = deque(maxlen=RATE_SAMPLES)  # Seconds of work, and m² done in them.
        self._last: tuple[int, float, float] | None = None
        self._field: tuple[JobNews, float] | None = None

    def read(self, news: News) -> list[Gauge]:
        self._measure_rate(news)
        progress = news.progress
        return [
            *self._progress(news),
            Gauge("Weeds", str(progress.weeds_treated) if progress else UNKNOWN),
            self._tank(progress.tank if progress else math.nan),
            self._battery(news.battery),
            _gnss(news),
        ]

    def _progress(self, news: News) -> list[Gauge]:
        """The rows' extent is not known beforehand, so this goes by the boundary, less a rim for the body."""
        if news.goal == "arrived":
            return [Gauge("Done", "100%"), Gauge("Time left", "none")]
        done_m2 = news.progress.covered if news.progress else 0.0
        field_m2 = self._field_m2(news.job) if news.job else 0.0
        if not field_m2:
            return [Gauge("Done", f"{done_m2:.0f} m²"), Gauge("Time left", UNKNOWN)]
        worked_s = sum(step_s for step_s, _ in self._steps)
        gained_m2 = sum(area_m2 for _, area_m2 in self._steps)
        left = UNKNOWN
        if worked_s > LEAST_RATE_S and gained_m2 > 0:
            hours, minutes = divmod(math.ceil(max(field_m2 - done_m2, 1) / gained_m2 * worked_s / 60), 60)
            left = f"{hours} h {minutes:02d}" if hours else f"{minutes} min"
        return [Gauge("Done", f"{min(done_m2 / field_m2, MOST_UNFINISHED):.0%}"), Gauge("Time left", left)]

    def _field_m2(self, job: JobNews) -> float:
        if self._field is None or self._field[0] is not job:
            rim_m = self._settings.body.reach_m
            self._field = job, job.boundary.shape.buffer(-rim_m).area if job.boundary else 0.0
        return self._field[1]

    def _measure_rate(self, news: News) -> None:
        if (progress := news.progress) is None:
            return
        stamp_s = decoding.seconds(progress.header.stamp)
        if self._last:
            job, last_s, last_m2 = self._last
            if news.is_working and job == progress.job and 0 < stamp_s - last_s < MOST_STEP_S:
                self._steps.append((stamp_s - last_s, max(progress.covered - last_m2, 0.0)))
        self._last = progress.job, stamp_s, progress.covered

    def _tank(self, level: float) -> Gauge:
        text = f"{level * self._settings.tank_l:.1f} l" if level >= 0 else UNKNOWN
        return Gauge("Tank", text, level <= self._settings.low_tank)

    def _battery(self, level: float) -> Gauge:
        return Gauge("Battery", f"{level:.0%}" if level >= 0 else UNKNOWN, level <= self._settings.low_battery)


def _gnss(news: News) -> Gauge:
    if (fix := news.live_fix) is None:
        return Gauge("GNSS", "no fix", is_low=True)
    error_m = SIGMAS_IN_ERROR * fix.sigma_m
    text = f"±{100 * error_m:.0f} cm" if error_m < 1 else f"±{error_m:.1f} m"
    return Gauge("GNSS", text, fix.sigma_m > PRECISE_SIGMA_M)
