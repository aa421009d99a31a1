import json

import pytest

from weed_core.boundary import Boundary
from weed_core.errors import InputError

RING = [[5.66, 51.98], [5.661, 51.98], [5.661, 51.981], [5.66, 51.981], [5.66, 51.98]]


def boundary(folder, ring, encoding="utf-8"):
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    text = json.dumps({"type": "FeatureCollection", "features": [feature]}, indent=1).replace("\n", "\r\n")
    (folder / "field.geojson").write_text(text, encoding=encoding)
    return Boundary(folder / "field.geojson")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_boundary_is_read_in_metres(tmp_path, encoding):
    assert boundary(tmp_path, RING, encoding).shape.area == pytest.approx(68.71 * 111.27, rel=1e-3)


@pytest.mark.parametrize(
    ("ring", "words"),
    [
        (RING[:-1], "open"),
        ([*RING[:2], [None, 52], *RING[2:]], "not a number"),
        ([RING[index] for index in (0, 2, 1, 3, 0)], "crosses itself"),
        ([point[::-1] for point in RING], "swapped"),
        ([[x * 1e5, y * 1e5] for x, y in RING], "not in degrees"),
    ],
)
def test_a_bad_boundary_is_named(tmp_path, ring, words):
    with pytest.raises(InputError, match=words):
        boundary(tmp_path, ring).require_near(5.66, 51.98)
