"""Makes up for what a phone's video lacks: the rows give the camera, and an imagined boom gives a weed map."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from weed_core import config
from weed_core.camera import Lens
from weed_core.camera_files import write_camera_file
from weed_data.recording import Recording
from weed_eval.calibrate import camera_from_rows
from weed_eval.replay.chain import Replay
from weed_perception.calibration.rows import PHONE_VIEW_RAD
from weed_perception.mapping.raster import GroundRaster
from weed_perception.mapping.visual_odometry import VisualOdometry

CAMERA_FILE = "assumed-camera.yaml"
BOOM_ROWS = 2
MAP_CELL_M = 0.025
FARTHEST_M = 15.0


@dataclass(frozen=True)
class Survey:
    """`settings` are the replay's, with what was measured."""

    settings: Replay
    lens: Lens
    lens_is_assumed: bool
    camera: dict[str, Any]

    def save_lens(self, out: Path) -> Replay:
        """Return the settings with a camera file, which is written if the lens is assumed."""
        if not self.lens_is_assumed:
            return self.settings
        write_camera_file(out / CAMERA_FILE, self.lens)
        return _changed(self.settings, {"camera.file": str(out / CAMERA_FILE)})

    def odometry(self) -> VisualOdometry:
        mount = self.settings.camera.base_from_optical()
        assert mount is not None
        return VisualOdometry(self.lens, mount)

    @property
    def notes(self) -> list[str]:
        measured = f"By the rows, the camera is {self.camera['height_m']:.2f} m high and looks "
        measured += f"{self.camera['pitch_rad']:.2f} rad down."
        assumed = f"Its view is taken to be a phone's, {PHONE_VIEW_RAD:.2f} rad along the longer side. "
        assumed += "Distances along the rows depend on that: give --camera FILE for exact ones."
        return [measured, assumed] if self.lens_is_assumed else [measured]


def survey(recording: Recording, settings: Replay, spacing_m: float) -> Survey:
    """A mount or a boom in the settings stays as it is."""
    known = settings.camera.lens() or recording.lens(settings.camera.rectified)
    fit, lens, _ = camera_from_rows(recording, known, spacing_m)
    # The base faces as the camera does, since a hand is not fixed to a robot.
    mount = settings.camera.mount or [*fit.mount(settings.mapping.leaf_height_m)[:5], 0.0]
    changes = {"camera.mount": mount, "mapping.plants": True, "coverage.row_spacing_m": spacing_m}
    settings = _changed(settings, changes)
    if not settings.boom.nozzles:
        optical = settings.camera.base_from_optical()
        assert optical is not None
        # At the near edge of the view, so that it passes over no ground that was never seen.
        nearest_m = GroundRaster(lens, optical, 4 * MAP_CELL_M, FARTHEST_M).nearest_m
        boom = {"boom.nozzles": round(BOOM_ROWS * spacing_m / settings.boom.spacing_m), "boom.forward_m": nearest_m}
        settings = _changed(settings, boom | {"boom.valve_lag_s": 0.0, "body.command_delay_s": 0.0})
    return Survey(settings, lens, known is None, {"height_m": mount[2], "pitch_rad": mount[4], "mount": mount})


def _changed(settings: Replay, dotted: dict[str, Any]) -> Replay:
    return config.validate(Replay, config.with_dotted(settings.model_dump(), dotted), "The camera that the rows give")
