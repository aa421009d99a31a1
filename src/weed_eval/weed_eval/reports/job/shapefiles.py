"""The as-applied map and the weed prescription as shapefiles."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyproj
import shapefile

from weed_core.geometry import Floats
from weed_eval.reports.job.squares import Squares

NAMES = "as_applied", "prescription"
FILES = tuple(f"{name}.{part}" for name in NAMES for part in ("shp", "shx", "dbf", "prj"))


def write_shapefiles(squares: Squares, to_spray: np.ndarray, dose_l_per_ha: float, on_earth: bool, out: Path) -> None:
    applied = {"sprayed_m2": squares.sprayed_m2, "litres": squares.litres, "l_per_ha": squares.litres_per_ha}
    _write(out / "as_applied", squares, squares.sprayed_m2 > 0, applied)
    wanted = {"weeds": squares.weeds, "untreated": squares.untreated, "l_per_ha": to_spray * dose_l_per_ha}
    _write(out / "prescription", squares, to_spray, wanted)
    for name in NAMES if on_earth else ():
        (out / f"{name}.prj").write_text(pyproj.CRS("EPSG:4326").to_wkt("WKT1_ESRI"), "ascii")


def _write(path: Path, squares: Squares, marked: np.ndarray, columns: Mapping[str, Floats]) -> None:
    records = np.column_stack([plane[marked] for plane in columns.values()])
    with shapefile.Writer(path, shapefile.POLYGON) as writer:
        for name in columns:
            writer.field(name, "N", size=18, decimal=6)
        for (west, south, east, north), record in zip(squares.boxes(marked).tolist(), records.tolist(), strict=True):
            writer.poly([[(west, south), (west, north), (east, north), (east, south), (west, south)]])
            writer.record(*record)
