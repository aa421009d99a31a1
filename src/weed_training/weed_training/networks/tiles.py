"""A classifier of tiles. It takes all the tiles of a frame at once."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from weed_training.networks.parts import Encoder, Outputs, conv, normalise
from weed_training.recipe import CELL_PX, Network


def _tiles(planes: Tensor, rows: int, columns: int) -> Tensor:
    channels, height, width = int(planes.shape[1]), int(planes.shape[2]) // rows, int(planes.shape[3]) // columns
    tiles = planes.reshape(-1, channels, rows, height, columns, width).permute(0, 2, 4, 1, 3, 5)
    return tiles.reshape(-1, channels, height, width)


def _pooled(features: Tensor, cells: int) -> Tensor:
    return functional.avg_pool2d(features, cells, 1) + functional.max_pool2d(features, cells, 1) / 2


class TileNet(nn.Module):
    """With `whole_frame`, the features are cut into tiles and not the image, so each tile knows its surroundings."""

    def __init__(self, spec: Network, classes: int, tile_px: int) -> None:
        super().__init__()
        self.tile_px, self.encoder = tile_px, Encoder(spec.encoder, spec.pretrained)
        channels = self.encoder.channels[-1]
        self.context = conv(channels, spec.width, 3) if spec.whole_frame else None
        self.head = nn.Conv2d(spec.width if spec.whole_frame else channels, classes, 1)

    def forward(self, rgb: Tensor) -> Outputs:
        """The scores have one cell for each tile.

        In training with `whole_frame`, `extra` scores a tile at every cell of the features: far more labels.
        """
        image, shifted = normalise(rgb), None
        rows, columns = (int(length) // self.tile_px for length in image.shape[2:])
        if self.context:
            features, cells = self.context(self.encoder(image)[-1]), self.tile_px // CELL_PX
            mid = _tiles(features, rows, columns)
            last = _pooled(mid, cells)
            shifted = self.head(_pooled(features, cells)) if self.training else None
        else:
            tiles = _tiles(image, rows, columns)
            mid = self.encoder(tiles.contiguous(memory_format=torch.channels_last) if self.training else tiles)[-1]
            last = mid.mean((2, 3), keepdim=True)
        scores = self.head(last).reshape(-1, rows, columns, self.head.out_channels).permute(0, 3, 1, 2)
        return Outputs(scores, mid, last, shifted)
