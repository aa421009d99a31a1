"""Losses on N×classes×H×W scores."""

import torch
from torch import Tensor
from torch.nn import functional


def label_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Cross-entropy plus one minus the soft IoU of the classes present, which keeps rare classes from being ignored."""
    classes = scores.shape[1]
    log_probabilities = scores.log_softmax(1)
    of_label = log_probabilities.gather(1, labels[:, None]).flatten()
    flat = labels.flatten()
    hits = of_label.new_zeros(classes).scatter_add(0, flat, of_label.exp())
    labelled = torch.bincount(flat, minlength=classes)
    union = log_probabilities.exp().sum((0, 2, 3)) + labelled - hits
    return -of_label.mean() + 1 - (hits / union.clamp_min(1))[labelled > 0].mean()


def soft_target_loss(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """KL divergence from the teacher's softened probabilities, per pixel, times T² so that its scale stays put."""
    divergence = functional.kl_div(
        (student / temperature).log_softmax(1), (teacher / temperature).log_softmax(1), reduction="sum", log_target=True
    )
    return divergence * temperature**2 * student.shape[1] / student.numel()
