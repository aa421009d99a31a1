"""The polygons of a GeoJSON document."""

from collections.abc import Iterator, Mapping
from typing import Any

from weed_core.boundary.areas import Area, in_degrees


def _geometries(node: Any, properties: Mapping[str, Any]) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    properties = node.get("properties") or properties
    if "coordinates" in node:
        yield node, properties
    for child in [*node.get("features", []), *node.get("geometries", []), *filter(None, [node.get("geometry")])]:
        yield from _geometries(child, properties)


def read_areas(document: Any, source: str) -> list[Area]:
    """A line counts only where there is no polygon, since a field's file often has its guidance lines too."""
    polygons = []
    lines = []
    for geometry, properties in _geometries(document, {}):
        coordinates = geometry["coordinates"]
        match str(geometry["type"]).lower():
            case "polygon":
                polygons.append((coordinates, properties))
            case "multipolygon":
                polygons += [(rings, properties) for rings in coordinates]
            case "linestring":
                lines.append(([coordinates], properties))
            case "multilinestring":
                lines += [([line], properties) for line in coordinates]
    closed = [(rings, properties) for rings, properties in lines if rings[0][:1] == rings[0][-1:]]
    areas = [Area.described(rings, properties) for rings, properties in polygons or closed or lines if rings]

    # Before 2016, GeoJSON could name a projected system, and GIS programs still write that.
    if not (system := document.get("crs")):
        return areas
    about = system.get("properties", {}) if isinstance(system, dict) else {"name": system}
    return in_degrees(areas, about.get("name") or f"EPSG:{about.get('code')}", source)


def write_areas(areas: list[Area]) -> dict[str, Any]:
    features = [
        {
            "type": "Feature",
            "properties": {"name": area.name, "zone": area.zone, "buffer_m": area.buffer_m},
            "geometry": {"type": "Polygon", "coordinates": [ring.tolist() for ring in area.rings]},
        }
        for area in areas
    ]
    return {"type": "FeatureCollection", "features": features}
