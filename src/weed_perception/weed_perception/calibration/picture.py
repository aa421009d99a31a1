"""A calibration that the eye can check: a metric grid over the photo, and the view from above beside it."""

import cv2
import numpy as np

from weed_core.camera import Lens
from weed_core.geometry import Floats, Pose2
from weed_core.images import Pixels, resize

HEIGHT_PX = 600
_COLOUR = (255, 220, 0)


def check_picture(
    rgb: Pixels, lens: Lens, plane_from_camera: Floats, centre: Pose2, half_m: float, step_m: float
) -> Pixels:
    """Show the square of a plane round `centre`, whose x points up the picture."""
    size = round(HEIGHT_PX * rgb.shape[1] / len(rgb)), HEIGHT_PX
    camera_from_square = np.linalg.inv(plane_from_camera) @ centre.transform()

    def pixels(points_m: Floats) -> Floats:
        return lens.project(points_m @ camera_from_square[:3, :2].T + camera_from_square[:3, 3])

    axis_m = half_m - (np.arange(HEIGHT_PX) + 0.5) * 2 * half_m / HEIGHT_PX
    above = cv2.remap(
        rgb, pixels(np.stack(np.meshgrid(axis_m, axis_m, indexing="ij"), -1)).astype(np.float32), None, cv2.INTER_LINEAR
    )
    photo = resize(rgb, size).copy()
    for at_m in step_m * np.arange(-int(half_m / step_m), int(half_m / step_m) + 1):
        line_m = np.column_stack([np.full(HEIGHT_PX, at_m), axis_m])
        for line in (line_m, line_m[:, ::-1]):
            seen = pixels(line)
            shown = ((seen[seen[:, 0] != -1] + 0.5) * HEIGHT_PX / len(rgb) - 0.5) * 16
            cv2.polylines(photo, [shown.astype(np.int32)], False, _COLOUR, 1, cv2.LINE_AA, 4)
        place = min(round((half_m - at_m) / 2 / half_m * HEIGHT_PX), HEIGHT_PX - 1)
        above[place], above[:, place] = _COLOUR, _COLOUR
    for colour, thickness in (((0, 0, 0), 4), ((255, 255, 255), 1)):
        cv2.putText(
            above,
            f"squares of {step_m:g} m",
            (10, HEIGHT_PX - 12),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.7,
            colour,
            thickness,
            cv2.LINE_AA,
        )
    return np.hstack([photo, above])
