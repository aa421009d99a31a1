import cv2
import numpy as np
import pytest

from helpers import CLASSES, write_dataset
from weed_core.errors import InputError
from weed_eval.dataset import Dataset
from weed_eval.metrics import Scores


def test_the_three_ious_on_a_worked_example():
    scores = Scores(CLASSES)
    scores.add(np.uint8([[0, 0, 0, 0, 1, 1]]), np.uint8([[0, 0, 0, 4, 1, 2]]))
    scores.add(np.uint8([[2, 2]]), np.uint8([[2, 2]]))
    summary = scores.summary()
    assert summary["iou"] == pytest.approx({"soil": 3 / 4, "crop": 1 / 2, "weed": 2 / 3})
    assert summary["miou"] == pytest.approx((3 / 4 + 1 / 2 + 2 / 3) / 3)
    assert summary["weighted_iou"] == pytest.approx((4 * 3 / 4 + 2 * 1 / 2 + 2 * 2 / 3) / 8)
    assert summary["plant_iou"] == pytest.approx((1 / 3 + 1) / 2)


def test_counts_stay_exact_on_a_huge_image():
    scores, label = Scores(CLASSES), np.zeros((4999, 4999), np.uint8)
    scores.add(label, label)
    assert scores.confusion[0, 0] == 4999**2


def test_a_list_as_people_save_it_names_the_same_images(tmp_path):
    dataset = Dataset(write_dataset(tmp_path))
    (tmp_path / "mine.txt").write_bytes("\ufeff4.png \r\n\r\nimages/5.png\r\n".encode())
    assert dataset.samples(tmp_path / "mine.txt") == dataset.samples(tmp_path / "val.txt")


@pytest.mark.parametrize(
    ("label", "message"),
    [
        (np.zeros((5, 5, 3), np.uint8), "is 5×5 but its image is 96×64"),
        (np.full((64, 96, 3), (255, 0, 0), np.uint8), r"unknown value \[0, 0, 255\]"),
        (np.full((64, 96), 7, np.uint8), "unknown value 7"),
    ],
)
def test_a_bad_label_is_named(tmp_path, label, message):
    dataset = Dataset(write_dataset(tmp_path))
    cv2.imwrite(str(tmp_path / "labels" / "0.png"), label)
    with pytest.raises(InputError, match=rf"0\.png.*{message}"):
        dataset.read(dataset.samples()[0], CLASSES)


def test_ids_saved_with_three_channels_or_sixteen_bits_keep_their_meaning(tmp_path):
    dataset = Dataset(write_dataset(tmp_path))
    for label in (np.full((64, 96, 3), 2, np.uint8), np.full((64, 96), 2, np.uint16)):
        cv2.imwrite(str(tmp_path / "labels" / "0.png"), label)
        assert (dataset.read(dataset.samples()[0], CLASSES)[1] == 2).all()
