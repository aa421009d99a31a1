"""Camera frame → class mask → ground grid and people."""

from weed_perception.segmenter import Segmenter

__all__ = ["Segmenter"]
