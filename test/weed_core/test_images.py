import struct
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from helpers import blocks
from weed_core.encodings import rgb_from_image
from weed_core.errors import InputError
from weed_core.images import encode_image, read_image

RGB = blocks(64, 48)[0]


def message(pixels, encoding, padding=0):
    rows = np.pad(pixels.reshape(len(pixels), -1), ((0, 0), (0, padding)))
    return SimpleNamespace(
        height=48, width=64, encoding=encoding, is_bigendian=0, step=rows.shape[1], data=rows.tobytes()
    )


@pytest.mark.parametrize("padding", [0, 7])
def test_colour_orders_and_padded_rows_give_the_same_pixels(padding):
    with_alpha = np.dstack([RGB[..., ::-1], np.full((48, 64), 255, np.uint8)])
    for pixels, encoding in ((RGB, "rgb8"), (RGB[..., ::-1], "bgr8"), (with_alpha, "bgra8")):
        assert np.array_equal(rgb_from_image(message(pixels, encoding, padding)), RGB)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_keep_their_colours(pattern):
    tile = np.uint8([{"r": 200, "g": 100, "b": 20}[colour] for colour in pattern]).reshape(2, 2)
    assert rgb_from_image(message(np.tile(tile, (24, 32)), f"bayer_{pattern}8"))[20, 20].tolist() == [200, 100, 20]


def test_images_equal_cv_bridge():
    bridge = pytest.importorskip("cv_bridge", reason="cv_bridge comes only with a full ROS install").CvBridge()
    image = bridge.cv2_to_imgmsg(RGB, "bgr8")
    assert np.array_equal(rgb_from_image(image), bridge.imgmsg_to_cv2(image, "rgb8"))


def test_an_unknown_encoding_and_short_data_are_named():
    with pytest.raises(InputError, match="32FC1"):
        rgb_from_image(message(RGB, "32FC1"))
    with pytest.raises(InputError, match="bytes"):
        rgb_from_image(message(RGB[:10], "rgb8"))


def test_a_photo_is_turned_as_its_exif_tag_says(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RGB)).save(tmp_path / "a.jpg", exif=exif, quality=100, subsampling=0)
    assert np.abs(read_image(tmp_path / "a.jpg").astype(int) - RGB).max() < 10


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    data = encode_image(np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8), suffix)
    (tmp_path / f"cut{suffix}").write_bytes(data[: len(data) // 2])
    with pytest.raises(InputError, match=f"cut{suffix} is not a readable image"):
        read_image(tmp_path / f"cut{suffix}")


@pytest.mark.parametrize("side", [13_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    data = bytearray(encode_image(RGB, ".png"))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(InputError, match="megapixels"):
        read_image(tmp_path / "huge.png")
