"""The fields that the operator has imported or outlined. Each is a GeoJSON file."""

import contextlib
import itertools
import json
import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np
import shapely

from weed_core.boundary import Area, Boundary, read_boundaries, read_boundary
from weed_core.earth import Plane
from weed_core.errors import InputError
from weed_core.files import write_json
from weed_core.gnss import SIGMAS_IN_ERROR, Fix
from weed_core.jobs import MOST_LETTERS

OUTLINE_STEP_M = 0.3
SIMPLER_BY_M = 0.05
LEAST_AREA_M2 = 1.0
MOST_ERROR_M = 0.5
NUMBER_LETTERS = 8


class Fields:
    """A field is known by its name, which is never part of a path."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[str, Path] = {}
        self.by_name: dict[str, Boundary] = {}
        folder.mkdir(exist_ok=True)
        for path in sorted(folder.glob("*.geojson")):
            with contextlib.suppress(InputError):  # It is left as it is.
                self._keep(self._renamed(read_boundary(path)), path)

    def named(self, name: str) -> Boundary:
        if name not in self.by_name:
            raise InputError(f"There is no field {name}.")
        return self.by_name[name]

    def import_files(self, files: Mapping[str, bytes]) -> list[str]:
        """Return the names of the fields in them."""
        boundaries = read_boundaries({PurePath(name): data for name, data in files.items()}, ", ".join(files))
        return [self.add(boundary) for boundary in boundaries]

    def add(self, boundary: Boundary) -> str:
        """A name that is taken gets a number. Return the name."""
        boundary = self._renamed(boundary)
        self._save(boundary, self._folder / f"{uuid.uuid4().hex}.geojson")
        return boundary.name

    def add_zone(self, name: str, zone: Area) -> Boundary:
        self._save(Boundary([*self.named(name).areas, zone], name), self._paths[name])
        return self.by_name[name]

    def remove(self, name: str) -> None:
        """Its file is only set aside."""
        self.named(name)
        path = self._paths.pop(name)
        path.rename(path.with_suffix(".removed"))
        del self.by_name[name]

    def _renamed(self, boundary: Boundary) -> Boundary:
        wanted = boundary.name.strip()[: MOST_LETTERS - NUMBER_LETTERS] or "Field"
        names = itertools.chain([wanted], (f"{wanted} {number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in self.by_name)
        return Boundary([replace(boundary.areas[0], name=name), *boundary.areas[1:]], name)

    def _save(self, boundary: Boundary, path: Path) -> None:
        write_json(path, json.loads(boundary.as_text()))
        self._keep(boundary, path)

    def _keep(self, boundary: Boundary, path: Path) -> None:
        self._paths[boundary.name] = path
        self.by_name[boundary.name] = boundary


class Outline:
    """The way that the antenna takes round a field or a zone. Poor fixes are left out."""

    def __init__(self) -> None:
        self.points: list[tuple[float, float]] = []
        self._plane: Plane | None = None
        self._last_m = np.full(2, np.inf)

    @staticmethod
    def can_use(fix: Fix | None) -> bool:
        return fix is not None and SIGMAS_IN_ERROR * fix.sigma_m <= MOST_ERROR_M

    def add(self, fix: Fix) -> None:
        if not self.can_use(fix):
            return
        self._plane = self._plane or Plane(fix.longitude, fix.latitude)
        (here_m,) = self._plane.to_metres(np.array([fix.longitude, fix.latitude]))
        if np.linalg.norm(here_m - self._last_m) >= OUTLINE_STEP_M:
            self._last_m = here_m
            self.points.append((fix.longitude, fix.latitude))

    def ring(self) -> np.ndarray:
        """Close it. Where the way crosses itself, as at its end, the largest loop counts."""
        if self._plane and len(self.points) > 2:
            drawn = shapely.Polygon(self._plane.to_metres(np.array(self.points)))
            loops = shapely.get_parts(shapely.polygonize(shapely.get_parts(shapely.node(drawn.exterior))))
            largest = max(loops, key=shapely.area, default=shapely.Polygon())
            if largest.area >= LEAST_AREA_M2:
                return self._plane.to_degrees(shapely.get_coordinates(largest.simplify(SIMPLER_BY_M).exterior))
        raise InputError("The way so far encloses nothing. Drive on round the area.")
