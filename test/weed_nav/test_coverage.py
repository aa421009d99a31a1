import numpy as np
import pytest

from trip import Trip, ground
from weed_core.geometry import Pose2
from weed_core.grid import STRADDLED
from weed_core.robot import Body
from weed_core.rows import Rows
from weed_nav.control.tasks import Status
from weed_nav.field.coverage import CoverField
from weed_nav.field.view import FieldView
from weed_nav.settings import Coverage

SPRAYER = Body(footprint_m=[[0.1, 0.85], [-0.7, 0.85], [-0.7, -0.85], [0.1, -0.85]], track_m=1.5)


@pytest.mark.parametrize("spacing", [0.7, 0.8])
def test_a_gap_in_every_row_is_neither_their_end_nor_a_short_cut(spacing):
    rows = (np.arange(4) - 0.5) * spacing
    plants = [
        (x - 0.08, y - 0.08, x + 0.08, y + 0.08) for y in rows for x in np.arange(0.5, 5, 0.25) if not 2.4 < x < 3.4
    ]
    view, grid = FieldView(), ground(*plants, value=STRADDLED)
    view.crops = ground(*plants)
    view.rows = Rows(np.array([[(0.5, y), (5, y)] for y in rows]), spacing, 0.16)
    trip = Trip(
        grid, CoverField(Coverage(), SPRAYER, view), Pose2(-1, 0.05), seconds=60, body=SPRAYER, max_steering_radps=1.0
    )
    inside = np.array([pose for pose in trip.poses if 1 < pose.x < 4.5])
    assert trip.status is Status.ARRIVED
    assert set(np.round(inside[:, 1] / spacing)) == {0, 2}
    assert np.abs(inside[:, 1] - np.round(inside[:, 1] / spacing) * spacing).max() < 0.05
