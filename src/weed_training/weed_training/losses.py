"""Losses on N×classes×… scores."""

import torch
from torch import Tensor
from torch.nn import functional


def label_loss(scores: Tensor, labels: Tensor, balance: float = 0.0) -> Tensor:
    """Cross-entropy plus one minus the soft IoU of the classes present.

    In the first, a pixel counts by its class's area to the power of `-balance`, which lifts rare classes.
    """
    classes = scores.shape[1]
    probabilities, flat = scores.flatten(2).softmax(1), labels.flatten()
    of_label = probabilities.gather(1, labels.flatten(1)[:, None]).flatten()
    hits, surprise = (
        scores.new_zeros(classes).scatter_add(0, flat, values) for values in (of_label, -(of_label + 1e-12).log())
    )
    labelled = torch.bincount(flat, minlength=classes)
    present, weights = labelled > 0, labelled.clamp_min(1).float() ** -balance
    union = probabilities.sum((0, 2)) + labelled - hits
    return (surprise * weights).sum() / (labelled * weights).sum() + 1 - (hits[present] / union[present]).mean()


def soft_target_loss(student: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """KL divergence from the teacher's softened probabilities, per pixel, times T² so that its scale stays put."""
    divergence = functional.kl_div(
        (student / temperature).log_softmax(1), (teacher / temperature).log_softmax(1), reduction="sum", log_target=True
    )
    return divergence * temperature**2 * student.shape[1] / student.numel()
