"""Opens and closes the valves on time. It has no clock of its own, so a robot and a simulation run the same code."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from weed_core.robot import Pulse

MAX_LATENCY_S = 0.3  # From a frame's stamp. The weeder plans this far beyond the next frame.
MAX_EARLY_S = 0.15  # A stamp that is further in the future is on another clock.
SILENCE_S = 0.3
FAULT_LASTS_S = 2.0  # Only pulses can be at fault, and a robot that stops for it sends none.


class Outputs(Protocol):
    """The hardware. A failure is an OSError."""

    def set(self, opened: frozenset[int]) -> None:
        """Open these nozzles, and close all others."""

    def close(self) -> None: ...


class NoOutputs:
    def set(self, opened: frozenset[int]) -> None:
        pass

    def close(self) -> None:
        pass


class Opening(NamedTuple):
    """One nozzle was driven open between two times, for some weeds."""

    nozzle: int
    start_s: float
    end_s: float
    weed_ids: frozenset[int]


class ValveDriver:
    """Each command replaces the last from the moment that it arrives. `fault` says why one was lately refused."""

    def __init__(self, nozzles: int, outputs: Outputs) -> None:
        self.fault = ""
        self.now_s = -math.inf
        self._fault_s = -math.inf
        self._nozzles = nozzles
        self._outputs = outputs
        self._pulses: list[Pulse] = []  # With times on the clock.
        self._open: dict[int, frozenset[int]] = {}
        self._openings: list[Opening] = []

    def command(self, stamp_s: float, pulses: Sequence[Pulse], now_s: float) -> None:
        is_on_time = -MAX_EARLY_S <= now_s - stamp_s <= MAX_LATENCY_S
        fault = ""
        if pulses and not is_on_time:
            fault = f"Pulses reach the valves more than {MAX_LATENCY_S} s after their frame, or on another clock."
        elif any(pulse.nozzle >= self._nozzles for pulse in pulses):
            fault = f"A pulse names a nozzle beyond the {self._nozzles} of the valve driver."
        if fault:
            self.fault = fault
            self._fault_s = now_s
        elif not 0 <= now_s - self._fault_s < FAULT_LASTS_S:
            self.fault = ""
        self._pulses = [
            Pulse(pulse.nozzle, stamp_s + pulse.start_s, min(stamp_s + pulse.end_s, now_s + SILENCE_S), pulse.weed_id)
            for pulse in pulses
            if not fault and math.isfinite(pulse.start_s + pulse.end_s)
        ]
        self.step(now_s)

    def step(self, now_s: float) -> None:
        """Set the valves as they should be now."""
        if now_s < self.now_s:  # The clock went back, so the pulses would last too long.
            self._pulses = []
        else:
            self._openings += [Opening(nozzle, self.now_s, now_s, ids) for nozzle, ids in self._open.items()]
        wanted: dict[int, frozenset[int]] = {}
        for pulse in self._pulses:
            if pulse.start_s <= now_s < pulse.end_s:
                wanted[pulse.nozzle] = wanted.get(pulse.nozzle, frozenset()) | {pulse.weed_id}
        self.now_s = now_s
        self._open = {}
        self._outputs.set(frozenset(wanted))
        self._open = wanted

    @property
    def next_change_s(self) -> float:
        edges_s = (edge_s for pulse in self._pulses for edge_s in (pulse.start_s, pulse.end_s))
        return min((edge_s for edge_s in edges_s if edge_s > self.now_s), default=math.inf)

    def run_until(self, now_s: float) -> None:
        """Make every change up to then at its exact time, as a simulation can."""
        while self.next_change_s < now_s:
            self.step(self.next_change_s)
        self.step(now_s)

    def take_openings(self) -> list[Opening]:
        """Return what the valves did between the last call and the last step."""
        joined: list[Opening] = []
        for opening in sorted(self._openings, key=lambda opening: opening[:2]):
            last = joined[-1] if joined else None
            if last and (last.nozzle, last.end_s, last.weed_ids) == (opening.nozzle, opening.start_s, opening.weed_ids):
                joined[-1] = last._replace(end_s=opening.end_s)
            elif opening.end_s > opening.start_s:
                joined.append(opening)
        self._openings = []
        return joined
