"""Scores a model on labelled images."""

from collections.abc import Iterable
from typing import Any

from weed_eval.dataset import Dataset, Sample
from weed_eval.metrics import Scores
from weed_perception import Segmenter


def evaluate(segmenter: Segmenter, dataset: Dataset, samples: Iterable[Sample]) -> dict[str, Any]:
    """Return every metric, at the labels' resolution."""
    scores = Scores(segmenter.classes)
    for sample in samples:
        rgb, label = dataset.read(sample, segmenter.classes)
        scores.add(label, segmenter(rgb))
    return scores.summary()
