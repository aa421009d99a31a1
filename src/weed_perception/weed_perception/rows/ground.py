"""Crop rows in a grid of vegetation, whichever way they run."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weed_core.geometry import Floats, Pose2
from weed_core.grid import UNKNOWN, Grid
from weed_core.rows import Rows
from weed_perception.rows.search import Plane, Search
from weed_perception.rows.tracing import Traces, best_traces, spanned

CELL_M = 0.04
SIDE = 144  # In cells: the square that is searched.
LINES = 72
SPACINGS_M = 0.25, 1.6
SPACING_SLACK = 1.08  # Leaves above or below `leaf_height_m` make a known spacing seem wider or narrower.
LEAST_EVIDENCE = 3.6
LEAST_PLANT_AREA_M2 = 0.06
UNBROKEN_M = 1.0
SOLID_LEAD = 0.07  # In plant cover, over the mean round it.
LEAST_STRENGTH = 0.3
SPECTRUM_SIDE = 256
EXPECTED_GAIN = 1.0  # Plants that stand evenly in their rows make lines across them too, which must not win.


@dataclass(frozen=True)
class GroundRows:
    """`sown` is where the crop shows. `pattern` goes on beyond that, to the edges of the square that was searched."""

    sown: Rows
    pattern: Rows


class GroundRowFinder:
    """`spacing_m` is 0 if it is not known."""

    def __init__(self, spacing_m: float = 0.0) -> None:
        low_m, high_m = (spacing_m / SPACING_SLACK, spacing_m * SPACING_SLACK) if spacing_m else SPACINGS_M
        slopes = np.linspace(-1.92, 1.92, 25)
        bends = np.linspace(-3, 3, 11)
        self._search = Search((LINES, SIDE), (low_m / CELL_M, high_m / CELL_M), np.zeros(1), slopes, bends)
        down, across = np.meshgrid(np.fft.fftfreq(SPECTRUM_SIDE), np.fft.rfftfreq(SPECTRUM_SIDE), indexing="ij")
        cycles_per_m = np.hypot(down, across) / CELL_M
        self._band = np.flatnonzero((cycles_per_m > 0.9 / high_m) & (cycles_per_m < 1.1 / low_m))
        self._turns_rad = (np.arctan2(-down, across)).ravel()[self._band]
        self._gains = (cycles_per_m.ravel()[self._band] ** 0.25) * (1 + EXPECTED_GAIN * np.cos(self._turns_rad) ** 2)

    def __call__(self, plants: Grid, middle: Pose2) -> GroundRows | None:
        """`plants` is how often each cell looked like a plant, in per cent. `middle` faces as rows are expected to."""
        shares, known = _square(plants, middle)
        if shares.sum() * CELL_M**2 < LEAST_PLANT_AREA_M2:
            return None
        spectrum = np.fft.rfft2(_contrast(shares, known), (SPECTRUM_SIDE, SPECTRUM_SIDE))
        loudest = np.argmax(np.abs(spectrum.ravel()[self._band]) * self._gains)
        middle = middle @ Pose2(yaw=float(self._turns_rad[loudest]))

        shares, known = (
            cv2.resize(plane, (SIDE, LINES), interpolation=cv2.INTER_AREA) for plane in _square(plants, middle)
        )
        contrast = _contrast(shares, known)
        traces = best_traces(self._search, contrast, known)
        if traces is None or not (traces.evidence >= LEAST_EVIDENCE or _has_two_unbroken_rows(traces)):
            return None
        return _on_ground(traces, middle)


def _has_two_unbroken_rows(traces: Traces) -> bool:
    """From the headland, too little of the rows shows for statistics. But weeds do not grow in two solid lines."""
    is_solid = np.nan_to_num(traces.strengths) * traces.typical_lead > SOLID_LEAD
    bands = round(UNBROKEN_M / (SIDE * CELL_M) * is_solid.shape[1])
    is_unbroken = sliding_window_view(is_solid, bands, axis=1).all(axis=2).any(axis=1)
    return bool((is_unbroken[:-1] & is_unbroken[1:]).any())


def _world_from_square(middle: Pose2) -> Floats:
    """Take (column, line, 1) to the odometry frame. Ahead is up."""
    half_m = (SIDE - 1) / 2 * CELL_M
    return middle.affine() @ np.array([[0, -CELL_M, half_m], [-CELL_M, 0, half_m], [0, 0, 1]])


def _square(plants: Grid, middle: Pose2) -> tuple[Plane, Plane]:
    """Return the share of plant, and 1 where that is known."""
    warp = np.linalg.solve(plants.world_from_cell(), _world_from_square(middle))[:2]
    planes = np.maximum(plants.cells, 0) / np.float32(100), (plants.cells != UNKNOWN).astype(np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    shares, known = (cv2.warpAffine(plane, warp, (SIDE, SIDE), flags=flags) for plane in planes)
    return shares, known


def _contrast(shares: Plane, known: Plane) -> Plane:
    means = shares.sum(axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return (shares - means * known).astype(np.float32)


def _on_ground(traces: Traces, middle: Pose2) -> GroundRows | None:
    lines = np.broadcast_to((1 - traces.rises) * SIDE - 0.5, traces.columns_px.shape)
    square_px = np.stack([traces.columns_px, lines, np.ones(lines.shape)], axis=-1)
    lines_m = square_px @ _world_from_square(middle)[:2].T
    along = spanned(traces.strengths, 1, LEAST_STRENGTH)
    sown_m = lines_m[spanned(traces.strengths[:, along], 0, LEAST_STRENGTH), along]
    if min(sown_m.shape[:2]) < 2:
        return None
    forward_m, sideways_m = middle.to_local(sown_m).transpose(2, 0, 1)
    slant_rad = math.atan((sideways_m[:, -1] - sideways_m[:, 0]).mean() / (forward_m[0, -1] - forward_m[0, 0]))
    spacing_m = float(np.median(np.abs(np.diff(sideways_m.mean(axis=1))))) * math.cos(slant_rad)
    width_m = 2 * traces.half_width * spacing_m
    return GroundRows(Rows(sown_m, spacing_m, width_m), Rows(lines_m, spacing_m, width_m))
