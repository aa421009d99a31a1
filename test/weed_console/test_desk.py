import itertools
import math
import time

import numpy as np
import pytest

from sprayer import PLANE, fix_at
from weed_console import pairing
from weed_console.advice import ADVICE
from weed_console.fields import Fields, Outline
from weed_console.joystick import Joystick
from weed_console.settings import Console, ConsoleSettings
from weed_core.boundary import Area, Boundary, Zone
from weed_core.causes import Cause
from weed_core.errors import InputError
from weed_core.gnss import fix_from_message
from weed_core.robot import STOP


def driven(corners_m, stray_m=None):
    outline = Outline()
    for start, end in itertools.pairwise(corners_m):
        for point_m in np.linspace(start, end, 200):
            outline.add(fix_from_message(fix_at(point_m, 1)))
        if stray_m:
            outline.add(fix_from_message(fix_at(stray_m, 1, status=0, variance_m2=9)))
    return outline


def test_every_cause_has_advice():
    assert ADVICE.keys() == set(Cause)


def test_an_outline_that_overshoots_its_start_and_has_poor_fixes_is_the_field_driven_round():
    outline = driven([(-2, 0), (30, 0), (30, 20), (0, 20), (0, -2)], stray_m=(60, 60))
    assert Boundary([Area([outline.ring()])], "it").shape.area == pytest.approx(600, rel=0.01)
    with pytest.raises(InputError, match="encloses nothing"):
        driven([(0, 0), (30, 0)]).ring()


def test_fields_and_zones_outlast_a_restart_and_a_name_is_never_a_path(tmp_path):
    def square(side_m):
        return [PLANE.to_degrees(side_m * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], float))]

    fields = Fields(tmp_path / "fields")
    assert [fields.add(Boundary([Area(square(20), "../up")], "it")) for _ in range(2)] == ["../up", "../up 2"]
    fields.add_zone("../up", Area(square(10), "", Zone.NO_SPRAY))
    fields.remove("../up 2")
    ((name, field),) = Fields(tmp_path / "fields").by_name.items()
    assert (name, round(field.spray_shape.area)) == ("../up", 300)
    assert [path.name for path in tmp_path.iterdir()] == ["fields"]


@pytest.mark.parametrize(("forward", "age_s"), [(1, 0.6), (1, -5), (1, math.nan), (1.1, 0), (math.nan, 0)])
def test_a_push_that_is_old_or_out_of_range_is_a_stop(forward, age_s):
    sent = []
    joystick = Joystick(ConsoleSettings(), sent.append)
    joystick.push("phone", 1, 0, time.monotonic())
    joystick.push("phone", forward, 0, time.monotonic() - age_s)
    assert sent == [(0.5, 0), STOP]


def test_the_secret_is_private_lasts_and_can_be_replaced(tmp_path):
    settings = Console(folder=str(tmp_path))
    (address,) = pairing.addresses(settings)
    assert address.startswith("http://127.0.0.1:8750/")
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0
    assert pairing.addresses(settings) == [address]
    pairing.forget_secret(tmp_path)
    assert pairing.addresses(settings) != [address]
