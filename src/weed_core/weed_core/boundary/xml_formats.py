"""The polygons of KML and of ISOXML (ISO 11783-10)."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from weed_core.boundary.areas import Area, Zone
from weed_core.geometry import Floats

FIELD_BOUNDARY = "1"
EXTERIOR = "1"
INTERIOR = "2"
ZONES_BY_POLYGON_TYPE = {
    "3": Zone.NO_GO,  # Water.
    "4": Zone.NO_GO,  # A building.
    "5": Zone.NO_GO,  # A road.
    "6": Zone.NO_GO,  # An obstacle.
    "11": Zone.NO_SPRAY,  # A buffer zone.
}


def kml_areas(root: Element) -> list[Area]:
    areas = []
    for placemark in root.iterfind(".//{*}Placemark"):
        attributes = {"name": placemark.findtext("{*}name", "").strip()}
        attributes |= {each.get("name", ""): each.text or "" for each in placemark.iterfind(".//{*}SimpleData")}
        attributes |= {each.get("name", ""): each.findtext("{*}value", "") for each in placemark.iterfind(".//{*}Data")}
        for polygon in placemark.iterfind(".//{*}Polygon"):
            texts = [
                each.text or ""
                for side in ("outer", "inner")
                for each in polygon.iterfind(f"{{*}}{side}BoundaryIs//{{*}}coordinates")
            ]
            rings = [[point.split(",") for point in text.replace(", ", ",").split()] for text in texts]
            areas.append(Area.described(rings, attributes))
    return areas


def isoxml_fields(root: Element) -> Iterator[list[Area]]:
    """Yield the areas of each partfield."""
    for partfield in root.iter("PFD"):
        areas = []
        for polygon in partfield.findall("PLN"):
            zone = ZONES_BY_POLYGON_TYPE.get(polygon.get("A", ""))
            if zone or polygon.get("A") == FIELD_BOUNDARY:
                name = polygon.get("B", "") if zone else partfield.get("C", "")
                areas += [Area([ring], name, zone) for ring in _rings(polygon, EXTERIOR)]
                areas += [Area([ring], "", Zone.NO_GO) for ring in _rings(polygon, INTERIOR) if zone is None]
        yield areas


def _rings(polygon: Element, kind: str) -> Iterator[Floats]:
    """Version 3 leaves out the point that closes a ring."""
    for line in polygon.findall(f"LSG[@A='{kind}']"):
        points = [(point.attrib["D"], point.attrib["C"]) for point in line.findall("PNT")]
        yield np.array(points if points[0] == points[-1] else [*points, points[0]], float)
