"""All that the page shows but its pictures, as one document."""

from enum import StrEnum, auto
from typing import Any

from weed_console.advice import advise
from weed_console.gauges import Gauges
from weed_console.link import News
from weed_console.orders import Desk


class Phase(StrEnum):
    OFFLINE = auto()
    DISARMED = auto()
    READY = auto()
    WORKING = auto()
    PAUSED = auto()
    FINISHED = auto()


def phase_of(news: News) -> Phase:
    if news.node("safety") is None:
        return Phase.OFFLINE
    if not news.armed:
        return Phase.DISARMED
    if news.has_goal:
        return Phase.WORKING if news.is_working else Phase.PAUSED
    return Phase.FINISHED if news.goal == "arrived" else Phase.READY


class Screen:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._gauges = Gauges(desk.settings)

    def document(self) -> dict[str, Any]:
        desk = self._desk
        news = desk.news
        phase = phase_of(news)
        models = desk.models.by_name()
        in_use = desk.models.remembered() or news.note("segmenter", "chosen")
        return {
            "phase": phase,
            "dry_run": None if phase is Phase.OFFLINE else news.dry_run,
            "advice": [advice._asdict() for advice in advise(news, desk.settings.nodes)],
            "gauges": [gauge._asdict() for gauge in self._gauges.read(news)],
            "job": {"id": news.job.id, "details": news.job.details.model_dump()} if news.job else None,
            "has_begun": bool(news.progress and news.progress.covered),
            "has_tank": desk.settings.tank_l > 0,
            "fields": [
                {"name": name, "area_m2": field.shape.area, "zones": len(field.areas) - 1}
                for name, field in sorted(desk.fields.by_name.copy().items())
            ],
            "outline_points": len(desk.outline.points) if desk.outline else None,
            "nozzles": desk.settings.nozzles,
            "findings": desk.errands.findings,
            "is_checking": desk.errands.is_checking,
            "is_recording": desk.errands.is_recording,
            "drive": str(desk.errands.drive or ""),
            "models": [{"name": name, "is_chosen": model == in_use} for name, model in models.items()],
        }
