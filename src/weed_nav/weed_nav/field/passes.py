"""What a pass across the field follows: the crop rows, or a straight stripe."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from weed_core.geometry import Floats, Pose2
from weed_nav.field.view import FieldView
from weed_nav.routing.route import PATH_SPACING_M

RIGHT, LEFT = SIDES = -1, 1
LINE_M = -1.0, 4.0  # A pass's line reaches this far behind and ahead.
END_IN_SIGHT_M = 3.0


@dataclass(frozen=True)
class Ahead:
    """A pass's centre line in the odometry frame, how far ahead its work ends, if that is in sight, and the SIDES on
    which the next pass has work.
    """

    line: Floats
    end_m: float | None = None
    work_beside: tuple[int, ...] = ()


class Passes(Protocol):
    swath_m: float

    def ahead(self, pose: Pose2, view: FieldView) -> Ahead | None:
        """Return None while there is nothing to follow."""

    def enter(self, start: Pose2, index: int) -> None:
        """Begin the pass that starts about there, `index` swaths to the left of the first."""

    def has_work_at(self, place: Pose2, view: FieldView) -> bool:
        """Say whether a place on this pass is in the crop, and not on the headland."""


def straight(start: Pose2) -> Floats:
    return start.apply(np.outer(np.arange(*LINE_M, PATH_SPACING_M), [1, 0]))
