"""report.html of a training run."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from weed_core import images
from weed_eval.dataset import Dataset, Sample
from weed_eval.pages import data_uri, picture_uri, write_page
from weed_perception import Segmenter

EXAMPLES_PER_SET = 3


def _curves(losses: Mapping[str, Sequence[float]]) -> str:
    figure = Figure((8, 3), layout="constrained")
    axes = figure.subplots()
    for name, values in losses.items():
        bins = np.array_split(np.arange(len(values)), min(100, len(values)))
        axes.plot([steps[-1] + 1 for steps in bins], [np.mean(np.take(values, steps)) for steps in bins], label=name)
    axes.set(xlabel="step", ylabel="loss against the labels", yscale="log")
    axes.legend()
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return data_uri(svg.getvalue(), "image/svg+xml")


def _example(segmenter: Segmenter, dataset: Dataset, sample: Sample) -> str:
    rgb, label = dataset.read(sample, segmenter.classes)
    colours, size = images.palette(segmenter.classes), (400, round(400 * len(rgb) / rgb.shape[1]))
    panels = rgb, images.colourise(label, colours), images.colourise(segmenter(rgb), colours)
    return picture_uri(np.hstack([images.resize(panel, size) for panel in panels]))


def write_report(
    path: Path,
    networks: Mapping[str, Any],
    losses: Mapping[str, Sequence[float]],
    segmenter: Segmenter,
    validation: Sequence[tuple[Dataset, Sequence[Sample]]],
) -> None:
    examples = {
        str(dataset.folder): [
            _example(segmenter, dataset, sample)
            for sample in samples[:: max(1, len(samples) // EXAMPLES_PER_SET)][:EXAMPLES_PER_SET]
        ]
        for dataset, samples in validation
    }
    template = Path(__file__).parent / "templates" / "training.html.jinja"
    write_page(path, template, networks=networks, curves=_curves(losses), examples=examples)
