"""A classifier of tiles. It takes all the tiles of a frame as one batch."""

import torch
from torch import Tensor, nn

from weed_training.networks.parts import Encoder, Outputs, normalise
from weed_training.recipe import Network


class TileNet(nn.Module):
    def __init__(self, spec: Network, classes: int, tile_px: int) -> None:
        super().__init__()
        shrink = 2 if spec.half_resolution_context else 1
        self.tile_px, self.pool = tile_px // shrink, nn.AvgPool2d(shrink) if shrink > 1 else nn.Identity()
        self.encoder = Encoder(spec.encoder, spec.pretrained)
        self.head = nn.Conv2d(self.encoder.channels[-1], classes, 1)

    def forward(self, rgb: Tensor) -> Outputs:
        """The scores have one cell for each tile."""
        image, side = self.pool(normalise(rgb)), self.tile_px
        rows, columns = (int(length) // side for length in image.shape[2:])
        tiles = image.reshape(-1, 3, rows, side, columns, side).permute(0, 2, 4, 1, 3, 5).reshape(-1, 3, side, side)
        mid = self.encoder(tiles.contiguous(memory_format=torch.channels_last) if self.training else tiles)[-1]
        last = mid.mean((2, 3), keepdim=True)
        return Outputs(
            self.head(last).reshape(-1, rows, columns, self.head.out_channels).permute(0, 3, 1, 2), mid, last
        )
