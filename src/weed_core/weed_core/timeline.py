"""The story of a drive: each time the robot stood, its nozzles were shut or something went wrong, and why."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from weed_core.gnss import PRECISE_SIGMA_M, SILENT_S, fix_from_message

REJOIN_S = 1.0  # The same reason again within this time is the same event.
FIRST_REAL_TIME_S = 1e9  # A stamp before 2001 is a simulation's or a video's, and no time of day.
NO_NEWS = ("ok", "starting")


class Kind(StrEnum):
    STOP = "stop"
    NOZZLES = "nozzles shut"
    GNSS = "GNSS"
    TROUBLE = "trouble"


KINDS_BY_NODE = {
    "safety": Kind.STOP,
    "planner": Kind.STOP,
    **dict.fromkeys(("segmenter", "mapper", "weeder", "valves", "hoe", "recorder"), Kind.TROUBLE),
}


@dataclass
class Event:
    kind: Kind
    reason: str
    start_s: float
    end_s: float
    id: int | None = None  # In a field log.
    is_going_on: bool = False


class Timeline:
    """Hears the robot's messages, live or from a bag, each with the time at which it came."""

    def __init__(self, namespace: str | None = None) -> None:
        """With a namespace, the nodes of other robots are left out."""
        self._namespace = namespace
        self._going_on: dict[str, Event] = {}
        self._ended: dict[str, Event] = {}
        self._changed: dict[int, Event] = {}
        self._fix_s: float | None = None

    def hear_diagnostics(self, message: Any, now_s: float) -> None:
        for status in message.status:
            namespace, _, node = status.name.rpartition("/")
            if node in KINDS_BY_NODE and self._namespace in (None, namespace):
                self._note(node, KINDS_BY_NODE[node], "" if status.message in NO_NEWS else status.message, now_s)
        if self._fix_s is not None and now_s - self._fix_s > SILENT_S:
            self._note("fix", Kind.GNSS, "No fixes come.", now_s)

    def hear_nozzles(self, message: Any, now_s: float) -> None:
        if len(message.open):
            self._note("nozzles", Kind.NOZZLES, message.inhibited, now_s)

    def hear_fix(self, message: Any, now_s: float) -> None:
        self._fix_s = now_s
        fix = fix_from_message(message)
        if fix is None:
            reason = "The receiver has no position."
        else:
            reason = "The fix is not a fixed RTK solution." if fix.sigma_m > PRECISE_SIGMA_M else ""
        self._note("fix", Kind.GNSS, reason, now_s)

    def take_changed(self) -> list[Event]:
        """Return the events that have begun or lasted since the last call."""
        changed = list(self._changed.values())
        self._changed = {}
        return changed

    def _note(self, source: str, kind: Kind, reason: str, now_s: float) -> None:
        if event := self._going_on.get(source):
            event.end_s = max(now_s, event.start_s)
            self._changed[id(event)] = event
            if event.reason == reason:
                return
            event.is_going_on = False
            self._ended[source] = self._going_on.pop(source)
        if not reason:
            return
        last = self._ended.get(source)
        is_same = last and last.reason == reason and 0 <= now_s - last.end_s < REJOIN_S
        event = last if last and is_same else Event(kind, reason, now_s, now_s)
        event.is_going_on = True
        self._going_on[source] = event
        self._changed[id(event)] = event
