"""A detector on any encoder: every cell of 16 pixels gives a class and the box round its plant."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_perception.boxes import PROMPT_SIZE
from weed_training.networks.parts import Encoder, Outputs, conv, normalise
from weed_training.recipe import Network

CELL_PX = 16
_STEM_SPREAD = 0.08


class Detector(nn.Module):
    def __init__(self, spec: Network, classes: int) -> None:
        super().__init__()
        self.encoder = Encoder(spec.encoder, spec.pretrained)
        self.laterals = nn.ModuleList(conv(channels, spec.width) for channels in self.encoder.channels[-2:])
        self.prompter = nn.Conv2d(PROMPT_SIZE + 1, spec.width, 1, bias=False) if spec.prompts else None
        self.tower = nn.Sequential(conv(spec.width, spec.width, 3), conv(spec.width, spec.width, 3))
        self.head = nn.Conv2d(spec.width, classes + 4, 1)
        self.head.get_parameter("bias").data[0] = 3.0  # Most cells are ground.

    def forward(self, rgb: Tensor, prompts: Tensor | None = None) -> Outputs:
        """`extra` is each cell's (left, top, right, bottom), in shares of the image."""
        size = [int(side) // CELL_PX for side in rgb.shape[1:3]]
        pairs = zip(self.laterals, self.encoder(normalise(rgb))[-2:], strict=True)
        fine, coarse = (functional.interpolate(lateral(level), size, mode="bilinear") for lateral, level in pairs)
        mid = fine + coarse
        if torch.is_grad_enabled():
            mid.requires_grad_()  # Grad-CAM needs this even of a frozen teacher.
        y, x = torch.meshgrid(*((torch.arange(side, device=rgb.device) + 0.5) / side for side in size), indexing="ij")
        features = mid
        if self.prompter and prompts is not None:
            *_, known, stem_x, stem_y = (planes := prompts[..., None, None]).unbind(1)
            stem = known * torch.exp(((x - stem_x) ** 2 + (y - stem_y) ** 2) / (-2 * _STEM_SPREAD**2))
            features = mid + self.prompter(torch.cat([planes.expand(-1, -1, *size), 4 * stem[:, None]], 1))
        last = self.tower(features)
        output = self.head(last).float()
        left, top, right, bottom = (0.2 * functional.softplus(output[:, -4:])).unbind(1)
        return Outputs(output[:, :-4], mid, last, torch.stack([x - left, y - top, x + right, y + bottom], 1))
