"""The training loop: one network, with or without a teacher, resumed from its checkpoint."""

import logging
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torch import Tensor

from weed_core.console import console
from weed_core.errors import InputError
from weed_training.batches import Source, batch
from weed_training.losses import label_loss, soft_target_loss
from weed_training.network import SegNet, pack
from weed_training.recipe import Network, Recipe

CHECKPOINT_STEPS = 200


class Lesson(lightning.LightningModule):
    """Trains `network` on labels and, given a teacher, on its soft targets."""

    def __init__(self, name: str, spec: Network, recipe: Recipe, teacher: SegNet | None) -> None:
        super().__init__()
        self.name, self.spec, self.recipe = name, spec, recipe
        self.network = SegNet(spec, len(recipe.classes))
        self.teacher = teacher.eval().requires_grad_(False) if teacher else None
        self.register_buffer("losses", torch.zeros(spec.steps))
        self.to(memory_format=torch.channels_last)

    def training_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        images, labels, rendered = batch
        scores = self.network(images).contiguous().float()
        # Scored apart, or the large weeds of the photos would drown the tiny ones of the rendered frames.
        photos = int((~rendered).sum())
        parts = zip(
            scores.tensor_split([photos]),
            pack(labels).long().tensor_split([photos]),
            (0.0, self.spec.balance),
            strict=True,
        )
        loss = torch.stack([label_loss(*part) for part in parts if len(part[0])]).mean()
        losses, step = self.get_buffer("losses"), self.global_step
        losses[step] = loss.detach()
        distillation = self.recipe.distillation
        taught = len(images) if distillation.data == "all" else photos
        if self.teacher and taught:
            targets = self.teacher(images[:taught]).contiguous().float()
            loss = loss + distillation.weight * soft_target_loss(scores[:taught], targets, distillation.temperature)
        if (step + 1) % 100 == 0:
            console.print(
                f"{self.name}: step {step + 1}/{self.spec.steps}, loss {losses[step - 99 : step + 1].mean():.3f}"
            )
        return loss

    def configure_optimizers(self) -> Any:
        encoder = list(self.network.encoder.parameters())
        decoder = [value for name, value in self.network.named_parameters() if not name.startswith("encoder.")]
        rate, steps = self.spec.learning_rate, self.spec.steps
        groups: list[dict[str, Any]] = [
            {"params": encoder, "lr": rate * self.spec.encoder_rate_factor},
            {"params": decoder},
        ]
        optimiser = torch.optim.AdamW(groups, rate, betas=(0.9, 0.99), weight_decay=0.02, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / (0.03 * steps), (1 + math.cos(math.pi * step / steps)) / 2)
        )
        return [optimiser], [{"scheduler": schedule, "interval": "step"}]


def _precision() -> Any:
    """Choose bf16 where the hardware has it; emulated, it is far slower than fp32."""
    if torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(including_emulation=False) else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"


def fit(
    folder: Path, spec: Network, recipe: Recipe, sources: Sequence[Source], teacher: SegNet | None, start: SegNet | None
) -> tuple[SegNet, list[float]]:
    """Train, or finish training, the network whose checkpoint is in `folder`. Return it and its label loss per step."""
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    logging.getLogger("timm").setLevel(logging.ERROR)
    torch.manual_seed(recipe.seed)
    lesson = Lesson(folder.name, spec, recipe, teacher)
    if start:
        try:
            lesson.network.load_state_dict(start.state_dict(), strict=False)
        except RuntimeError as error:
            raise InputError(f"The {folder.name} network must have the student's encoder and widths.") from error
    checkpoint = folder / "checkpoint.ckpt"
    done = torch.load(checkpoint, "cpu", weights_only=True)["global_step"] if checkpoint.exists() else 0
    # Without a length, Lightning takes the batches as they come and does not count the finished ones again.
    batches = (
        tuple(map(torch.from_numpy, batch(sources, spec, recipe.seed, step))) for step in range(done, spec.steps)
    )
    saver = ModelCheckpoint(folder, checkpoint.stem, every_n_train_steps=CHECKPOINT_STEPS, enable_version_counter=False)
    trainer = lightning.Trainer(
        max_steps=spec.steps,
        devices=1,
        precision=_precision(),
        callbacks=[saver],
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer.fit(lesson, batches, ckpt_path=checkpoint if done else None, weights_only=True)
    trainer.save_checkpoint(checkpoint)
    return lesson.network.cpu().eval(), lesson.get_buffer("losses").tolist()
