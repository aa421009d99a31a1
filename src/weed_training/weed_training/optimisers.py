"""The optimiser and the schedule that a network's settings name."""

import math
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import nn

from weed_training.recipe import Network

_NEWTON_SCHULZ = [(3.4445, -4.775, 2.0315)]


class Muon(torch.optim.AdamW):
    """In groups marked `muon`, steps by the orthogonalised momentum, scaled to each kernel's norm, which it keeps.

    So one rate suits every layer, however small its published weights are. Other groups get AdamW.
    """

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in (group for group in self.param_groups if group.get("muon")):
                for kernel in (kernel for kernel in group["params"] if kernel.grad is not None):
                    momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                    ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.1), 0.9).flatten(1)
                    direction = zeropower_via_newtonschulz(ahead, 5, _NEWTON_SCHULZ, dtype=group["muon"]).float()
                    norm = kernel.norm()
                    kernel.sub_(direction.reshape(kernel.shape) * (group["lr"] * norm / (direction.norm() + 1e-9)))
                    kernel.mul_(norm / (kernel.norm() + 1e-12))
                    kernel.grad = None
        super().step()
        return loss

    def __setstate__(self, state: dict[str, Any]) -> None:
        torch.optim.Optimizer.__setstate__(self, state)  # AdamW's own expects its state for every parameter.


def configure(module: nn.Module, spec: Network, steps: int, has_bf16: bool) -> tuple[Any, Any]:
    groups: dict[tuple[bool, bool], list[nn.Parameter]] = {}
    for name, value in module.named_parameters():
        if value.requires_grad:
            # A head's size is its confidence, which must be free to grow.
            muon = spec.optimiser == "muon" and value.ndim in (2, 4) and value.shape[1] > 1 and ".head." not in name
            groups.setdefault((muon, ".encoder." in name), []).append(value)
    listed: list[dict[str, Any]] = [
        {"params": values, "lr": spec.muon_rate, "muon": torch.bfloat16 if has_bf16 else torch.float32}
        if muon
        else {"params": values, "lr": spec.learning_rate * (spec.encoder_rate_factor if in_encoder else 1)}
        for (muon, in_encoder), values in groups.items()
    ]
    optimiser: torch.optim.Optimizer
    if spec.optimiser == "sgd":
        optimiser = torch.optim.SGD(listed, momentum=0.9, weight_decay=1e-4)
    elif spec.optimiser == "adam":
        optimiser = torch.optim.Adam(listed, fused=True)
    else:
        kind = Muon if spec.optimiser == "muon" else torch.optim.AdamW
        optimiser = kind(listed, betas=(0.9, 0.99), weight_decay=0.02, fused=not torch.cuda.is_available())

    def factor(step: int) -> float:
        if spec.schedule == "cosine":
            return min((step + 1) / (0.03 * steps), (1 + math.cos(math.pi * step / steps)) / 2)
        return 0.1 if spec.schedule == "step" and step >= 0.4 * steps else 1.0

    return optimiser, torch.optim.lr_scheduler.LambdaLR(optimiser, factor)
