"""Draws a sprayer, its camera and its field from a seed, out of all that could work."""

import math
from typing import Any

import numpy as np

CAMERA_HEIGHT_M = 0.4, 1.2
FIELD_OF_VIEW_RAD = math.radians(60), math.radians(110)
RATES_HZ = (10, 15, 20, 30)
ROW_SPACING_M = 0.4, 0.9
CURVED_SHARE = 0.5
CURVE_RADIUS_M = 15.0, 60.0
PLANT_WIDTH_M = 0.04, 0.35
PLANT_HEIGHT_M = 0.03, 0.30
TALLNESS = 0.5, 1.5  # Height over width.
PLANT_SPACING_M = 0.1, 0.3
MOST_MISSING = 0.25
MOST_WEEDS_PER_M2 = 20.0
WEED_WIDTH_M = 0.04, 0.12
TOP_SPEED_MPS = 0.5, 2.0
NOZZLE_SPACING_M = 0.05, 0.12
VALVE_LAG_S = 0.02, 0.15
MOST_NOISE = 0.04

WHEEL_WIDTH_M = 0.08
WHEEL_ROOM_M = 0.07  # Between a wheel and the widest plant, on each side.
OVERHANG_M = 0.1  # Of the body and the boom, beyond the wheels.
FRONT_M = 0.1
REAR_M = -0.7
BOOM_M = -0.12
ASPECT = 0.75
ABOVE_HORIZON_RAD = 0.05  # The top of the picture, so that people show.
CAMERA_OVER_CROP = 2.0


def draw_rig(seed: int) -> dict[str, Any]:
    """Return dotted settings. The robot is told its body, its calibration and roughly the crop's height."""
    rng = np.random.default_rng([seed, *b"rig"])
    spacing_m = rng.uniform(*ROW_SPACING_M)
    camera_m = rng.uniform(*CAMERA_HEIGHT_M)
    view_rad = rng.uniform(*FIELD_OF_VIEW_RAD)
    widest_m = min(PLANT_WIDTH_M[1], spacing_m - WHEEL_WIDTH_M - 2 * WHEEL_ROOM_M)
    width_m = rng.uniform(PLANT_WIDTH_M[0], widest_m)
    tallest_m = min(PLANT_HEIGHT_M[1], camera_m / CAMERA_OVER_CROP)
    height_m = float(np.clip(width_m * rng.uniform(*TALLNESS), PLANT_HEIGHT_M[0], tallest_m))
    rows_a_pass = int(rng.integers(2, 4))
    half_m = rows_a_pass * spacing_m / 2 + OVERHANG_M
    nozzle_m = rng.uniform(*NOZZLE_SPACING_M)
    rig = {
        "camera.height_m": camera_m,
        "camera.field_of_view_rad": view_rad,
        "camera.pitch_rad": math.atan(ASPECT * math.tan(view_rad / 2)) - ABOVE_HORIZON_RAD,
        "camera.rate_hz": float(rng.choice(RATES_HZ)),
        "camera.noise": rng.uniform(0, MOST_NOISE),
        "rows": int(rng.integers(rows_a_pass + 1, 3 * rows_a_pass + 1)),
        "crop.row_spacing_m": spacing_m,
        "crop.curve_radius_m": rng.uniform(*CURVE_RADIUS_M) if rng.random() < CURVED_SHARE else 0.0,
        "crop.width_m": width_m,
        "crop.height_m": height_m,
        "crop.plant_spacing_m": rng.uniform(*PLANT_SPACING_M),
        "crop.missing": rng.uniform(0, MOST_MISSING),
        "weeds_per_m2": rng.uniform(0, MOST_WEEDS_PER_M2),
        "weed_width_m": rng.uniform(*WEED_WIDTH_M),
        "body.track_m": rows_a_pass * spacing_m,
        "body.wheel_width_m": WHEEL_WIDTH_M,
        "body.max_speed_mps": rng.uniform(*TOP_SPEED_MPS),
        "boom.nozzles": math.ceil(2 * half_m / nozzle_m),
        "boom.spacing_m": nozzle_m,
        "boom.forward_m": BOOM_M,
        "boom.valve_lag_s": rng.uniform(*VALVE_LAG_S),
        "mapping.leaf_height_m": round(0.4 * height_m, 2),
    }
    corners_m = [[FRONT_M, half_m], [REAR_M, half_m], [REAR_M, -half_m], [FRONT_M, -half_m]]
    return {key: round(value, 3) for key, value in rig.items()} | {"body.footprint_m": np.round(corners_m, 3).tolist()}
