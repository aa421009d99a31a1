"""Segmentation scores, each under its own name."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from weed_core.images import Pixels

PLANTS = ("crop", "weed")


class Scores:
    """Accumulates predictions against labels, both in the ids of `classes`."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = list(classes)
        self.confusion = np.zeros((len(classes), len(classes)), np.int64)  # [label, prediction]
        self.images = 0
        self._plants = [index for index, name in enumerate(classes) if name in PLANTS]
        self._plant_ious: list[float] = []

    def add(self, label: Pixels, prediction: Pixels) -> None:
        count = len(self.classes)
        confusion = np.zeros_like(self.confusion)
        # OpenCV counts in float32, which is exact up to 2²⁴ pixels at a time.
        rows = max(1, (1 << 24) // label.shape[1])
        for top in range(0, len(label), rows):
            pair = [label[top : top + rows], prediction[top : top + rows]]
            confusion += cv2.calcHist(pair, [0, 1], None, [count, count], [0, count, 0, count]).astype(np.int64)
        self.confusion += confusion
        self.images += 1
        hits = confusion.diagonal()
        union = (confusion.sum(0) + confusion.sum(1) - hits)[self._plants].sum()
        if union:
            self._plant_ious.append(hits[self._plants].sum() / union)

    def summary(self) -> dict[str, Any]:
        """Return every metric. Per-class values and their means cover the classes present in the labels."""
        present = np.flatnonzero(self.confusion.sum(1))
        hits = self.confusion.diagonal()[present]
        labelled, predicted = self.confusion.sum(1)[present], self.confusion.sum(0)[present]
        iou = hits / (labelled + predicted - hits)
        per_class = {
            "iou": iou,
            "precision": hits / np.maximum(predicted, 1),
            "recall": hits / labelled,
            "f1": 2 * hits / (labelled + predicted),
        }
        names = [self.classes[index] for index in present]
        return {
            "images": self.images,
            "miou": float(iou.mean()) if self.images else None,
            "weighted_iou": float(iou @ labelled / labelled.sum()) if self.images else None,
            "plant_iou": float(np.mean(self._plant_ious)) if self._plant_ious else None,
            "accuracy": float(hits.sum() / labelled.sum()) if self.images else None,
            **{metric: dict(zip(names, values.tolist(), strict=True)) for metric, values in per_class.items()},
            "classes": self.classes,
            "confusion": self.confusion.tolist(),
        }
