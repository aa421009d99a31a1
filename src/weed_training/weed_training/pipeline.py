"""A recipe from data to model: teacher, distilled student, and the student alone for comparison."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from safetensors.torch import save_file

from weed_core.errors import InputError
from weed_core.files import prepare_output, write_json
from weed_eval.dataset import Dataset, Sample
from weed_eval.evaluate import evaluate
from weed_perception import Segmenter
from weed_perception.model_info import ModelInfo
from weed_training.batches import Source
from weed_training.export import export
from weed_training.loop import fit
from weed_training.network import SegNet
from weed_training.recipe import Network, Recipe
from weed_training.report import write_report

OUTPUTS = ("model.onnx", "model.safetensors", "metrics.json", "report.html")


def split(dataset: Dataset) -> tuple[list[Sample], list[Sample]]:
    """Return the training and validation samples. Only lists decide, so that test images never train."""
    train_list, val_list = dataset.folder / "train.txt", dataset.folder / "val.txt"
    if not train_list.exists() or not val_list.exists():
        raise InputError(f"{dataset.folder} needs train.txt and val.txt, each with one image name a line.")
    train = dataset.samples(train_list)
    for held_out in (val_list, dataset.folder / "test.txt"):
        if held_out.exists() and (shared := set(train) & set(dataset.samples(held_out))):
            raise InputError(f"{min(sample.image for sample in shared)} is in both train.txt and {held_out.name}.")
    return train, dataset.samples(val_list)


class Run:
    """One output folder. Each network trains in a subfolder, and resumes if its settings and data are unchanged."""

    def __init__(self, recipe: Recipe, folders: Sequence[Path], out: Path, overwrite: bool) -> None:
        datasets = [Dataset(folder) for folder in folders]
        splits = [split(dataset) for dataset in datasets]
        prepare_output(out, OUTPUTS, overwrite)
        self.recipe, self.out, self.overwrite = recipe, out, overwrite
        self.validation = [(dataset, val) for dataset, (_, val) in zip(datasets, splits, strict=True)]
        for dataset, samples in self.validation:
            for sample in samples:  # A bad file fails now, not after the training.
                dataset.read(sample, recipe.classes)
        self.sources = [Source(dataset, train, recipe) for dataset, (train, _) in zip(datasets, splits, strict=True)]
        self.metrics: dict[str, Any] = {}
        self.losses: dict[str, list[float]] = {}

    def train(self) -> dict[str, Any]:
        recipe = self.recipe
        taught = [source for source in self.sources if recipe.distillation.data == "all" or not source.rendered]
        if not taught:
            raise InputError("The teacher learns from photos, but all data is rendered. Set distillation.data=all.")
        teacher = self.stage("teacher", recipe.teacher, taught)
        student = self.stage("distilled", recipe.student, self.sources, teacher=teacher)
        shipped = "refined" if recipe.refined else "distilled"
        if recipe.refined:
            student = self.stage(shipped, recipe.refined, self.sources, start=student)
        if recipe.distillation.baseline:
            self.stage("alone", recipe.student, self.sources)
        shutil.copyfile(self.out / shipped / "model.onnx", self.out / "model.onnx")
        weights = {
            name: value.half() if value.is_floating_point() else value for name, value in student.state_dict().items()
        }
        save_file(
            {name: value.contiguous() for name, value in weights.items()},
            self.out / "model.safetensors",
            {"recipe": recipe.model_dump_json()},
        )
        shutil.copymode(self.out / "model.onnx", self.out / "model.safetensors")  # It is written as private.
        result = {"recipe": recipe.model_dump(), "networks": self.metrics}
        write_json(self.out / "metrics.json", result)
        write_report(
            self.out / "report.html", self.metrics, self.losses, Segmenter(self.out / "model.onnx"), self.validation
        )
        return result

    def stage(
        self,
        name: str,
        spec: Network,
        sources: Sequence[Source],
        teacher: SegNet | None = None,
        start: SegNet | None = None,
    ) -> SegNet:
        recipe, folder = self.recipe, self.out / name
        settings = recipe.model_dump(mode="json", include={"classes", "input_size", "seed"})
        settings |= {
            "network": spec.model_dump(mode="json"),
            "data": [hashlib.sha1(source.labels.data).hexdigest() for source in sources],
        }
        if start:
            settings["student"] = recipe.student.model_dump(mode="json")
        if teacher or start:
            settings |= recipe.model_dump(
                mode="json", include={"teacher": True, "distillation": {"weight", "temperature", "data"}}
            )
        self._claim(folder, settings)
        network, self.losses[name] = fit(folder, spec, recipe, sources, teacher, start)
        info = ModelInfo(**recipe.model_dump(include={"classes", "input_size", "training_data", "licence"}))
        export(network, info, sources[0].images[0], folder / "model.onnx")
        segmenter = Segmenter(folder / "model.onnx")
        self.metrics[name] = {
            "parameters": sum(value.numel() for value in network.parameters()),
            "validation": {
                str(dataset.folder): evaluate(segmenter, dataset, val)
                for (dataset, val), source in zip(self.validation, self.sources, strict=True)
                if source in sources
            },
        }
        return network

    def _claim(self, folder: Path, settings: dict[str, Any]) -> None:
        record = folder / "settings.json"
        if record.exists() and json.loads(record.read_bytes()) == settings:
            return
        prepare_output(folder, ("checkpoint.ckpt", "model.onnx"), self.overwrite)
        (folder / "checkpoint.ckpt").unlink(missing_ok=True)
        write_json(record, settings)
