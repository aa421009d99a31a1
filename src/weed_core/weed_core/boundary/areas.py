"""One polygon of a boundary file, whatever the file's format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self

import numpy as np

from weed_core.errors import InputError
from weed_core.geometry import Floats

NAME_KEYS = "name", "field", "field_name", "title"
_ZONE_NAME = re.compile(r"(?<![a-z])no[ _-]?(spray|go)(?![a-z])")


class Zone(StrEnum):
    NO_SPRAY = "no_spray"
    NO_GO = "no_go"


@dataclass(frozen=True)
class Area:
    """`rings` are the outer one and then the holes, as longitude and latitude. A zone reaches `buffer_m` beyond it."""

    rings: list[Floats]
    name: str = ""
    zone: Zone | None = None
    buffer_m: float = 0.0

    @classmethod
    def described(cls, rings: Any, attributes: Mapping[str, Any]) -> Self:
        """A polygon is a zone if its attribute `zone`, or its name, says "no spray" or "no go"."""
        given = {key.lower(): value for key, value in attributes.items() if value not in (None, "")}
        name = next((str(given[key]) for key in NAME_KEYS if key in given), "")
        words = _ZONE_NAME.search(f"{given.get('zone', '')} {name}".lower())
        points = [np.array([point[:2] for point in ring], float).reshape(len(ring), 2) for ring in rings]
        if words is None:
            return cls(points, name)
        return cls(points, name, Zone(f"no_{words[1]}"), float(given.get("buffer_m", 0)))


def in_degrees(areas: list[Area], system: str, source: str) -> list[Area]:
    """Convert from a coordinate system that a file names."""
    import pyproj

    try:
        convert = pyproj.Transformer.from_crs(system, "EPSG:4326", always_xy=True).transform
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"{source} names the unknown coordinate system {system:.80}. Export it as WGS 84.") from error
    return [replace(area, rings=[np.column_stack(convert(*ring.T)) for ring in area.rings]) for area in areas]
