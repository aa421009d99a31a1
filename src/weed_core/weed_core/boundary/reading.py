"""Reads boundaries from GeoJSON, KML, shapefiles and ISOXML, each alone or in a ZIP file."""

import contextlib
import io
import json
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from xml.etree import ElementTree

import numpy as np
import shapely

from weed_core.boundary import geojson, xml_formats
from weed_core.boundary.areas import Area, in_degrees
from weed_core.boundary.field import Boundary, check_areas
from weed_core.errors import InputError
from weed_core.files import read_bytes

MAX_BYTES = 16 << 20
MAX_AREAS = 2000
SHAPEFILE_PARTS = ".shp", ".dbf", ".prj", ".cpg"
SUFFIXES = ".geojson", ".json", ".kml", ".xml", *SHAPEFILE_PARTS
ARCHIVES = ".zip", ".kmz"
SLIVER_SHARE = 0.01  # Neighbouring fields may overlap by this much of one.
_UNREADABLE = (
    *(ValueError, LookupError, TypeError, AttributeError, RuntimeError, EOFError),
    *(ElementTree.ParseError, zipfile.BadZipFile, zlib.error, struct.error),
)

type Files = Mapping[PurePath, bytes]


def read_boundary(path: Path) -> Boundary:
    """Read a file that holds one field."""
    return _only(read_boundaries(_with_companions(path), str(path)), str(path))


def boundary_from_text(text: str, source: str) -> Boundary:
    """Read one field from GeoJSON."""
    return _only(read_boundaries({PurePath("field.geojson"): text.encode()}, source), source)


def read_boundaries(files: Files, source: str) -> list[Boundary]:
    """Return every field in some files that belong together. `source` names them in an error."""
    with _named_errors(source):
        groups = [areas for areas in _groups(_unpacked(files, source), source) if areas]
    areas = [area for group in groups for area in group]
    if len(areas) > MAX_AREAS:
        raise InputError(f"{source} holds more than the limit of {MAX_AREAS} polygons.")
    check_areas(areas, source)
    boundaries = [Boundary(field, source) for group in groups for field in _fields(group)]
    if not boundaries:
        raise InputError(f"{source} holds zones, and no field.")
    return boundaries


def _only(boundaries: list[Boundary], source: str) -> Boundary:
    if len(boundaries) > 1:
        raise InputError(f"{source} holds {len(boundaries)} polygons. Keep one field, and what must be avoided in it.")
    return boundaries[0]


@contextlib.contextmanager
def _named_errors(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(f"{source} is not GeoJSON, KML, ISOXML or a shapefile with a polygon: {error}.") from error


def _with_companions(path: Path) -> Files:
    """A shapefile has several parts, and ISOXML may keep its fields in files of their own."""
    paths = [path]
    if path.suffix.lower() == ".shp":
        paths += [each for each in path.parent.iterdir() if each.stem == path.stem and _is_part(each)]
    elif path.name.upper() == "TASKDATA.XML":
        paths += path.parent.glob("PFD*.XML", case_sensitive=False)
    return {each: read_bytes(each, MAX_BYTES) for each in paths}


def _is_part(name: PurePath) -> bool:
    return name.suffix.lower() in SHAPEFILE_PARTS


def _unpacked(files: Files, source: str) -> Files:
    unpacked = {name: content for name, content in files.items() if name.suffix.lower() not in ARCHIVES}
    for name in files.keys() - unpacked.keys():
        with zipfile.ZipFile(io.BytesIO(files[name])) as archive:
            members = {PurePath(member.filename): member for member in archive.infolist()}
            wanted = {
                path: member
                for path, member in members.items()
                if path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
            }
            if sum(member.file_size for member in wanted.values()) > MAX_BYTES:
                raise InputError(f"{source} unpacks to more than the limit of {MAX_BYTES >> 20} MiB.")
            unpacked |= {path: archive.read(member) for path, member in wanted.items()}
    return unpacked


def _groups(files: Files, source: str) -> Iterator[list[Area]]:
    """Yield the areas that belong together: each ISOXML partfield's, and all others, since zones may have a file."""
    loose = []
    for name, content in sorted(files.items()):
        suffix = name.suffix.lower()
        if suffix == ".shp":
            loose += _named(_shapefile_areas(name, files, source), name)
        elif suffix == ".kml":
            loose += _named(xml_formats.kml_areas(ElementTree.fromstring(content)), name)
        elif suffix == ".xml":
            yield from xml_formats.isoxml_fields(ElementTree.fromstring(content))
        elif suffix not in (*SHAPEFILE_PARTS, ".shx"):
            loose += _named(geojson.read_areas(json.loads(content), source), name)
    yield loose


def _named(areas: list[Area], file: PurePath) -> list[Area]:
    return [replace(area, name=area.name or file.stem) for area in areas]


def _shapefile_areas(name: PurePath, files: Files, source: str) -> list[Area]:
    import shapefile

    parts = {path.suffix.lower(): data for path, data in files.items() if path.with_suffix("") == name.with_suffix("")}
    streams = {suffix[1:]: io.BytesIO(parts[suffix]) for suffix in (".shp", ".dbf", ".cpg") if suffix in parts}
    try:
        with shapefile.Reader(**streams, encodingErrors="replace") as reader:
            shapes = list(reader.iterShapes())
            attributes = (
                [record.as_dict() for record in reader.iterRecords()] if ".dbf" in parts else [{}] * len(shapes)
            )
    except shapefile.ShapefileException as error:
        raise ValueError(error) from error
    features = [
        {"geometry": shape.__geo_interface__, "properties": own}
        for shape, own in zip(shapes, attributes, strict=True)
        if shape.points
    ]
    areas = geojson.read_areas({"features": features}, source)
    return in_degrees(areas, parts[".prj"].decode("latin-1"), source) if ".prj" in parts else areas


def _fields(areas: list[Area]) -> Iterator[list[Area]]:
    """Yield each outermost polygon, with the polygons in it and all zones."""
    zones = [area for area in areas if area.zone]
    plain = [(shapely.Polygon(area.rings[0], area.rings[1:]), area) for area in areas if not area.zone]
    outermost: list[shapely.Polygon] = []
    fields: list[list[Area]] = []
    for polygon, area in sorted(plain, key=lambda pair: -pair[0].area):
        overlaps = shapely.area(shapely.intersection(np.array(outermost, object), polygon))
        owners = np.flatnonzero(overlaps > SLIVER_SHARE * polygon.area)
        for owner in owners:
            fields[owner].append(area)
        if not len(owners):
            outermost.append(polygon)
            fields.append([area])
    for field in fields:
        yield [*field, *zones]
