import io
import json
import zipfile
from pathlib import PurePath

import numpy as np
import pyproj
import pytest
import shapefile

from weed_core.boundary import boundary_from_text, read_boundaries, read_boundary
from weed_core.earth import Plane
from weed_core.errors import InputError

PLANE = Plane(5.66, 51.98)


def ring(left, bottom, right, top):
    corners = [(left, bottom), (left, top), (right, top), (right, bottom), (left, bottom)]
    return PLANE.to_degrees(np.array(corners, float)).tolist()


AREAS = {"Höhe": ring(0, 0, 100, 50), "No-spray ditch": ring(0, 0, 10, 50), "no go": ring(50, 20, 60, 30)}


def geojson(folder, areas=AREAS, **properties):
    features = [
        {"properties": {"name": name} | properties, "geometry": {"type": "Polygon", "coordinates": [points]}}
        for name, points in areas.items()
    ]
    (folder / "f.geojson").write_text(json.dumps({"features": features}))
    return folder / "f.geojson"


def kml(folder):
    marks = "".join(
        f"<Placemark><name>{name}</name><Polygon><outerBoundaryIs><LinearRing><coordinates>\n"
        + "\n\t".join(f"{longitude},{latitude},0" for longitude, latitude in points)
        + "</coordinates></LinearRing></outerBoundaryIs></Polygon></Placemark>"
        for name, points in AREAS.items()
    )
    (folder / "f.kml").write_text(f'<kml xmlns="http://www.opengis.net/kml/2.2"><Folder>{marks}</Folder></kml>')
    return folder / "f.kml"


def shapes(folder):
    """In the Dutch national grid."""
    convert = pyproj.Transformer.from_crs(4326, 28992, always_xy=True).transform
    with shapefile.Writer(folder / "f") as writer:
        writer.field("NAME", "C")
        for name, points in AREAS.items():
            writer.poly([[convert(*point) for point in points]])
            writer.record(name)
    (folder / "f.prj").write_text(pyproj.CRS(28992).to_wkt("WKT1_ESRI"))
    return folder / "f.shp"


def isoxml(folder):
    """Version 3, whose rings are not closed."""
    polygons = "".join(
        f'<PLN A="{kind}"><LSG A="1">'
        + "".join(f'<PNT A="2" C="{y}" D="{x}"/>' for x, y in points[:-1])
        + "</LSG></PLN>"
        for kind, points in zip((1, 11, 6), AREAS.values(), strict=True)
    )
    (folder / "TASKDATA.XML").write_text('<ISO11783_TaskData><XFR A="PFD00001" B="1"/></ISO11783_TaskData>')
    (folder / "PFD00001.XML").write_text(f'<XFC><PFD A="PFD1" C="Höhe" D="5000">{polygons}</PFD></XFC>')
    return folder / "TASKDATA.XML"


def zipped(folder):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path in folder.iterdir():
            archive.write(path, f"export/{path.name}")
            archive.writestr(f"__MACOSX/export/._{path.name}", "\0")
    return {PurePath("fields.zip"): packed.getvalue()}


@pytest.mark.parametrize("write", [geojson, kml, shapes, isoxml])
def test_every_format_gives_the_same_field_and_zones_alone_zipped_and_stored(tmp_path, write):
    read = read_boundary(write(tmp_path))
    for field in read, *read_boundaries(zipped(tmp_path), "zip"), boundary_from_text(read.as_text(), "log"):
        assert field.name == "Höhe"
        assert (field.shape.area, field.spray_shape.area) == pytest.approx((4900, 4400), abs=1)
        assert field.plane.origin == pytest.approx(PLANE.origin, abs=1e-6)


def test_a_zone_reaches_its_buffer_beyond_its_outline(tmp_path):
    areas = {"Home": ring(0, 0, 100, 50), "no spray": ring(-5, -20, 10, 70)}
    assert read_boundary(geojson(tmp_path, areas, buffer_m="5")).spray_shape.area == pytest.approx(85 * 50, abs=1)


def test_a_farms_file_gives_each_field_and_is_no_boundary(tmp_path):
    path = geojson(tmp_path, {"West": ring(0, 0, 100, 50), "East": ring(100, 0, 150, 50)})
    assert [field.name for field in read_boundaries({path: path.read_bytes()}, "farm")] == ["West", "East"]
    with pytest.raises(InputError, match="2 polygons"):
        read_boundary(path)


@pytest.mark.parametrize("write", [geojson, kml, shapes, isoxml])
def test_a_file_that_is_cut_short_is_named(tmp_path, write):
    path = write(tmp_path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match=path.name):
        read_boundary(path)


def test_an_archive_that_unpacks_to_too_much_is_refused():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("f.kml", " " * (17 << 20))
    with pytest.raises(InputError, match="limit"):
        read_boundaries({PurePath("f.kmz"): packed.getvalue()}, "f.kmz")
