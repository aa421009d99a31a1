import json

import numpy as np
import pytest

from weed_core.boundary import read_boundary
from weed_core.errors import InputError

RING = [[5.66, 51.98], [5.661, 51.98], [5.661, 51.981], [5.66, 51.981], [5.66, 51.98]]


def boundary(folder, ring, encoding="utf-8"):
    feature = {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": [ring]}}
    text = json.dumps({"type": "FeatureCollection", "features": [feature]}, indent=1).replace("\n", "\r\n")
    (folder / "field.geojson").write_text(text, encoding=encoding)
    return read_boundary(folder / "field.geojson")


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


def collection(folder, *geometries, **members):
    features = [{"type": "Feature", "geometry": {"type": kind, "coordinates": points}} for kind, points in geometries]
    (folder / "field.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features, **members}))
    return read_boundary(folder / "field.geojson")


def test_lines_and_points_beside_the_field_change_nothing_and_a_pond_is_cut_out(tmp_path):
    whole_m2 = boundary(tmp_path, RING).shape.area
    others = [("LineString", RING[:2]), ("Point", RING[0]), ("MultiLineString", [RING[1:3]])]
    assert collection(tmp_path, *others, ("MultiPolygon", [[RING]])).shape.area == whole_m2
    pond = (np.mean(RING[:4], axis=0) + (RING - np.mean(RING[:4], axis=0)) / 4).tolist()
    assert collection(tmp_path, ("Polygon", [pond]), ("Polygon", [RING])).shape.area == pytest.approx(
        whole_m2 * 15 / 16, 1e-4
    )
    with pytest.raises(InputError, match="holds 2 polygons"):
        collection(tmp_path, ("Polygon", [RING]), ("Polygon", [np.add(RING, 0.002).tolist()]))


@pytest.mark.parametrize("name", ["urn:ogc:def:crs:EPSG::32632", "EPSG:25832"])
def test_a_projected_system_that_the_file_names_is_converted(tmp_path, name):
    square = [[500000 + x, 5316000 + y] for x, y in ((0, 0), (100, 0), (100, 100), (0, 100), (0, 0))]
    found = collection(tmp_path, ("Polygon", [square]), crs={"type": "name", "properties": {"name": name}})
    assert found.plane.origin == pytest.approx((9, 47.997), abs=1e-3)  # Zone 32's central meridian is at 9°.
    assert found.shape.area == pytest.approx(1e4 / 0.9996**2, rel=1e-4)
