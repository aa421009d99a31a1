"""PSPEdgeWeedNet's last step: a fully connected CRF that snaps a network's mask to the image's edges."""

import numpy as np
import torch
from pydensecrf import densecrf
from torch import nn

from weed_core.images import Pixels, resize, resize_mask

ITERATIONS = 5


def refine(log_probabilities: np.ndarray, rgb: Pixels) -> Pixels:
    """Take C×H×W and the image. The paper gives no kernel widths, so these are ours, and narrow for thin leaves."""
    classes, height, width = log_probabilities.shape
    field = densecrf.DenseCRF2D(width, height, classes)
    field.setUnaryEnergy(np.ascontiguousarray(-log_probabilities.reshape(classes, -1), np.float32))
    field.addPairwiseGaussian(sxy=1, compat=1)
    field.addPairwiseBilateral(sxy=0.02 * width, srgb=10, rgbim=np.array(rgb), compat=2)
    mask: Pixels = np.array(field.inference(ITERATIONS)).argmax(0).reshape(height, width).astype(np.uint8)
    return mask


def segment_with_crf(network: nn.Module, input_size: tuple[int, int], rgb: Pixels) -> Pixels:
    small = resize(rgb, input_size)
    with torch.no_grad():
        scores = network(torch.tensor(small[None])).scores[0]
    return resize_mask(refine(scores.log_softmax(0).numpy(), small), (rgb.shape[1], len(rgb)))
