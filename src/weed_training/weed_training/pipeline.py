"""A recipe from data to model: teacher, distilled student, compression, and the student alone for comparison."""

import math
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import nn

from weed_core.console import console
from weed_core.errors import InputError
from weed_core.files import write_json
from weed_training import networks
from weed_training.data.sources import Source
from weed_training.distillation.oposs import train_oposs
from weed_training.export import compress
from weed_training.lessons import Lesson, TaughtLesson
from weed_training.recipe import Network
from weed_training.report import headline, write_report
from weed_training.stages import Stages, Trained

OUTPUTS = ("model.onnx", "model.safetensors", "metrics.json", "report.html")


def _plain(stages: Stages, name: str, spec: Network, sources: Sequence[Source]) -> Trained:
    trained = stages.train(name, spec, sources, lambda: Lesson(networks.build(spec, stages.recipe), spec))
    stages.publish(trained)
    return trained


def _teacher(stages: Stages) -> Trained | None:
    recipe, material = stages.recipe, stages.material
    labels_photos = material.unlabelled and recipe.task == "segmentation"
    if recipe.teacher is None or not (recipe.distillation.weight or labels_photos):
        return None
    sources = [item for item in material.sources if recipe.distillation.data == "all" or item.kind != "rendered"]
    if not sources:
        raise InputError("The teacher learns from photos, but all data is rendered. Set distillation.data=all.")
    if not recipe.is_outpainting or recipe.teacher.start:
        return _plain(stages, "teacher", recipe.teacher, sources)
    teacher, quality = train_oposs(stages, recipe.teacher, sources)
    stages.publish(teacher)
    stages.metrics.get("teacher", {}).update(quality)
    return teacher


def _lesson(stages: Stages, network: nn.Module, spec: Network, teacher: Trained | None) -> Lesson:
    if teacher is None or not stages.recipe.distillation.weight:
        return Lesson(network, spec)
    example = stages.material.sources[0].images[:1]
    example = example[:, :64, :64] if stages.recipe.task == "segmentation" else example
    return TaughtLesson(network, spec, stages.recipe, teacher.network, torch.tensor(example))


def _refined(stages: Stages, spec: Network, student: Trained, sources: Sequence[Source]) -> Trained:
    def lesson() -> Lesson:
        network = networks.build(spec.model_copy(update={"pretrained": False}), stages.recipe)
        try:
            network.load_state_dict(student.network.state_dict(), strict=False)
        except RuntimeError as error:
            raise InputError("The refined network must have the student's encoder and widths.") from error
        return Lesson(network, spec)

    refined = stages.train("refined", spec, sources, lesson, student.key)
    stages.publish(refined)
    return refined


def _pruned(stages: Stages, student: Trained, teacher: Trained | None, sources: Sequence[Source]) -> Trained:
    recipe, settings = stages.recipe, stages.recipe.compression
    steps = math.ceil(settings.retrain * recipe.steps(recipe.student, sum(map(len, sources))))
    spec = recipe.student.model_copy(update={"steps": steps, "keep_start": 0.0})

    def lesson() -> Lesson:
        return _lesson(stages, compress.pruned(student.network, settings.prune, stages.frame()), spec, teacher)

    pruned = stages.train("pruned", spec, sources, lesson, student.key, settings.prune)
    stages.publish(pruned)
    return pruned


def run(stages: Stages) -> dict[str, Any]:
    """Train every stage, and write the run's model, metrics and report."""
    recipe, sources = stages.recipe, list(stages.material.sources)
    untrained = networks.build(recipe.student, recipe)  # A student that cannot be built fails before the teacher.
    if recipe.compression.prune:
        compress.require_prunable(untrained)
    teacher = _teacher(stages)
    if teacher is None:
        student = _plain(stages, "alone", recipe.student, sources)
    else:
        if stages.material.unlabelled and recipe.task == "segmentation":
            console.print(f"The teacher labels {len(stages.material.unlabelled)} more photos.")
            sources.append(stages.material.labelled_by(teacher.network, teacher.key, recipe.distillation.judge))
        student = stages.train(
            "distilled",
            recipe.student,
            sources,
            lambda: _lesson(stages, networks.build(recipe.student, recipe), recipe.student, teacher),
            teacher.key,
            recipe.distillation.model_dump(exclude={"baseline", "judge"}),
        )
        stages.publish(student)
    if recipe.refined:
        student = _refined(stages, recipe.refined, student, sources)
    final = _pruned(stages, student, teacher, sources) if recipe.compression.prune else student
    if teacher and recipe.distillation.baseline:
        _plain(stages, "alone", recipe.student, stages.material.sources)
    return _finish(stages, student, final) if stages.team.leads else {}


def _require_little_loss(stages: Stages, whole: str, compressed: str) -> None:
    measure = headline(stages.recipe)
    most_loss = stages.recipe.compression.most_loss
    for data, scores in stages.metrics[whole]["validation"].items():
        before = scores[measure] or 0.0
        after = stages.metrics[compressed]["validation"][data][measure] or 0.0
        if before - after > most_loss:
            raise InputError(
                f"Compression takes {measure} on {data} from {before:.3f} to {after:.3f}, so no model is written. "
                f"Lower compression.prune, raise compression.retrain, or use {stages.out / whole / 'model.onnx'}."
            )


def _finish(stages: Stages, student: Trained, final: Trained) -> dict[str, Any]:
    recipe, out, shipped = stages.recipe, stages.out, final.name
    model: Path = out / shipped / "model.onnx"
    sizes = {key: stages.metrics[shipped][key] for key in ("parameters", "gflops")}
    if recipe.crf:
        from weed_training.crf import segment_with_crf

        stages.metrics["crf"] = sizes | stages.score(model, partial(segment_with_crf, final.network, recipe.input_size))
    if recipe.compression.int8:
        shipped, count = "int8", len(stages.material.sources[0])
        frames = [stages.frame(index) for index in range(0, count, max(1, count // compress.CALIBRATION_IMAGES))]
        compress.write_int8(model, out / shipped / "model.onnx", frames)
        stages.metrics[shipped] = sizes | stages.score(out / shipped / "model.onnx")
    _require_little_loss(stages, student.name, shipped)
    result = {"recipe": recipe.model_dump(), "model": shipped, "networks": stages.metrics}
    write_report(out, result, stages, final.network)
    shutil.copyfile(out / student.name / "model.safetensors", out / "model.safetensors")
    shutil.copyfile(out / shipped / "model.onnx", out / "model.onnx")
    write_json(out / "metrics.json", result)
    return result
