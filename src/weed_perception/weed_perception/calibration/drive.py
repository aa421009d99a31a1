"""The camera's place on the base, and its delay, from a drive past a board on the ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from weed_core.errors import InputError
from weed_core.geometry import Floats, Pose2

LEAST_FRAMES = 15
MAX_DELAY_S, MAX_ERROR_M = 0.5, 0.03
_DOUBTS = np.array([0.03, 0.03, 0.02, 0.02])  # The most that x, y, yaw and the delay may be in doubt.
_LEVER_M = 1.0  # Weighs an angle against a distance.


@dataclass(frozen=True)
class DriveFit:
    """`offset` is the point under the camera and its heading, in the base frame."""

    offset: Pose2
    delay_s: float
    error_m: float


def _steady(footprints: Floats, headings: Floats) -> Floats:
    """A checkerboard looks the same turned by half, so choose the turn that keeps in step with odometry's heading."""
    turned = np.cos(footprints[:, 2] - headings - (footprints[0, 2] - headings[0])) < 0
    poses = np.where(turned[:, None], np.column_stack([-footprints[:, :2], footprints[:, 2] + np.pi]), footprints)
    return np.asarray(poses, float)


def fit_drive(stamps_s: Sequence[float], footprints: Sequence[Pose2], odometry: Floats) -> DriveFit:
    """Take the camera's poses about the board's centre, and odometry's rows of (stamp, x, y, yaw)."""
    advice = "Keep the board in view for 10 s or more, while the robot starts, stops, and turns both ways."
    if len(stamps_s) < LEAST_FRAMES or len(odometry) < LEAST_FRAMES:
        raise InputError(f"The board shows in {len(stamps_s)} frames, with {len(odometry)} odometry messages. {advice}")
    times_s, x, y, yaw = (odometry - odometry[0] * [1, 1, 1, 0]).T
    taken_s, yaw = np.subtract(stamps_s, odometry[0, 0]), np.unwrap(yaw)
    seen = _steady(np.array(footprints), np.interp(taken_s, times_s, yaw))

    def residuals(values: Floats) -> Floats:
        own_x, own_y, own_yaw, delay_s, board_x, board_y, board_yaw, scale, turn_scale = values
        at_x, at_y, at_yaw = (np.interp(taken_s - delay_s, times_s, axis) for axis in (x, y, yaw))
        at_yaw = yaw[0] + turn_scale * (at_yaw - yaw[0])
        camera = scale * (at_x + 1j * at_y) + np.exp(1j * at_yaw) * complex(own_x, own_y)
        apart = complex(board_x, board_y) + np.exp(1j * board_yaw) * camera - seen[:, :2] @ [1, 1j]
        askew = np.angle(np.exp(1j * (board_yaw + at_yaw + own_yaw - seen[:, 2])))
        return np.concatenate([apart.real, apart.imag, askew * _LEVER_M, [0.05 * (scale - 1), 0.05 * (turn_scale - 1)]])

    base = Pose2(*(np.interp(taken_s[0], times_s, axis) for axis in (x, y, yaw)))
    fit = least_squares(
        residuals, [0, 0, 0, 0, *(Pose2(*seen[0]) @ base.inverse()), 1, 1], loss="soft_l1", f_scale=0.01
    )
    error_m = math.sqrt(3 * np.mean(fit.fun**2))
    doubts = max(error_m, 0.002) * np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac + 1e-12 * np.eye(9))))[:4]
    if not error_m < MAX_ERROR_M or abs(fit.x[3]) > MAX_DELAY_S:
        raise InputError(
            f"Odometry and the camera disagree by {100 * error_m:.0f} cm. "
            "Check --square and their clocks, and drive without slipping."
        )
    if (doubts > _DOUBTS).any():
        raise InputError(
            f"That drive leaves the camera's {('x', 'y', 'yaw', 'delay')[(doubts / _DOUBTS).argmax()]} open. {advice}"
        )
    return DriveFit(Pose2(*fit.x[:3].tolist()), float(fit.x[3]), error_m)
