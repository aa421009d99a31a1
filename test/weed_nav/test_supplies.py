import math
from types import SimpleNamespace

import pytest

from weed_nav.settings import Coverage
from weed_nav.supplies import Supplies, battery_level


@pytest.mark.parametrize("supply", ["tank", "battery"])
@pytest.mark.parametrize(
    ("level", "stops_in_row", "stops_at_end"),
    [(math.nan, False, False), (0.6, False, False), (0.08, False, True), (0.01, True, True)],
)
def test_a_low_supply_waits_for_the_rows_end_and_an_empty_one_does_not(supply, level, stops_in_row, stops_at_end):
    supplies = Supplies(Coverage(), **{supply: level})
    needs = [supplies.need(is_between_passes) for is_between_passes in (False, True)]
    assert [need is not None and need.cause == supply for need in needs] == [stops_in_row, stops_at_end]


@pytest.mark.parametrize(
    ("percentage", "charge", "capacity", "level"),
    [(0.4, 0, 0, 0.4), (40, 0, 0, 0.4), (math.nan, 4, 10, 0.4), (0, 0, 0, math.nan), (*[math.nan] * 4,)],
)
def test_a_battery_is_read_as_drivers_report_it(percentage, charge, capacity, level):
    message = SimpleNamespace(percentage=percentage, charge=charge, capacity=capacity)
    assert battery_level(message) == pytest.approx(level, nan_ok=True)
