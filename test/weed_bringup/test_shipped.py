"""What works straight after `pip install`, with the models inside."""

import json
from importlib.resources import files

from helpers import weed


def test_the_shipped_model_takes_photos_from_mask_to_grid_to_path(tmp_path):
    (tmp_path / "camera.yaml").write_text(
        "image_width: 640\nimage_height: 480\ndistortion_model: plumb_bob\n"
        "camera_matrix: {rows: 3, cols: 3, data: [229, 0, 319.5, 0, 229, 239.5, 0, 0, 1]}\n"
        "distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}\n"
    )
    photo = files("weed_training") / "rehearsal" / "images" / "000.webp"
    assert json.loads(weed("segment", photo, "--out", tmp_path / "masks", "--json").stdout)["images"] == 1
    camera = ("--camera", tmp_path / "camera.yaml", "--set", "camera.mount=[0.2,0,0.7,0,0.7,0]")
    result = json.loads(weed("replay", photo, *camera, "--out", tmp_path / "replay", "--json").stdout)
    assert (result["frames"], result["grids"], result["plans"]) == (1, 1, 1)
