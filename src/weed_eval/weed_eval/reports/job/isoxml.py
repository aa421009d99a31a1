"""The as-applied map and the weed prescription as two tasks of ISOXML (ISO 11783-10, version 4.3).

The standard names its elements with three letters, and their attributes with one.
"""

import re
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import shapely

from weed_core.boundary import Boundary
from weed_core.geometry import Floats
from weed_eval.reports.job.record import Record
from weed_eval.reports.job.squares import Squares

FOLDER = "TASKDATA"
MOST_LETTERS = 32
PLANNED = "1"
COMPLETED = "4"
EFFECTIVE_TIME = "4"
VALUES_IN_GRID = "2"
OUTSIDE_ZONE = "0"
GRID_ZONE = "1"
# Quantities of ISO 11783-11, and their units.
WANTED_VOLUME = "0001"
APPLIED_VOLUME = "0002"
UNITS_A_LITRE_PER_HA = 10_000
WANTED_SHARE = "008C"  # In millionths of the machine's own rate.
WHOLE_SHARE = 1_000_000
WORK_STATE = "008D"
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def _name(text: str, fallback: str) -> str:
    return _NOT_IN_XML.sub(" ", text)[:MOST_LETTERS] or fallback


def write_task_data(
    record: Record, boundary: Boundary | None, squares: Squares | None, to_spray: np.ndarray | None, out: Path
) -> None:
    """A job that is not on the earth has no `squares`, and its tasks no maps."""
    folder = out / FOLDER
    folder.mkdir()
    details = record.details
    root = Element("ISO11783_TaskData", VersionMajor="4", VersionMinor="3", DataTransferOrigin="1")
    root.attrib |= {"ManagementSoftwareManufacturer": "weed", "ManagementSoftwareVersion": "1"}
    # Some terminals list only the tasks that have a customer and a farm.
    SubElement(root, "CTR", A="CTR1", B="weed")
    SubElement(root, "FRM", A="FRM1", B="weed", I="CTR1")
    SubElement(root, "CTP", A="CTP1", B=_name(details.crop, "Crop"))
    SubElement(root, "PDT", A="PDT1", B=_name(details.product, "Product"))
    SubElement(root, "WKR", A="WKR1", B=_name(details.operator, "Operator"))
    _add_field(root, record, boundary)

    applied = _add_task(root, 1, f"Job {record.job}, as applied", COMPLETED)
    if record.start and record.end:
        SubElement(applied, "TIM", A=record.start.isoformat(), B=record.end.isoformat(), D=EFFECTIVE_TIME)
    wanted = _add_task(root, 2, f"Job {record.job}, prescription", PLANNED)
    if squares and to_spray is not None:
        if record.litres is None:
            _add_grid(applied, folder, 1, squares, WORK_STATE, np.sign(squares.sprayed_m2))
        else:
            _add_grid(applied, folder, 1, squares, APPLIED_VOLUME, squares.litres_per_ha * UNITS_A_LITRE_PER_HA)
        if details.dose_l_per_ha:
            _add_grid(
                wanted, folder, 2, squares, WANTED_VOLUME, to_spray * details.dose_l_per_ha * UNITS_A_LITRE_PER_HA
            )
        else:
            _add_grid(wanted, folder, 2, squares, WANTED_SHARE, to_spray * WHOLE_SHARE)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(folder / "TASKDATA.XML", "UTF-8", xml_declaration=True)


def _add_field(root: Element, record: Record, boundary: Boundary | None) -> None:
    area_m2 = boundary.shape.area if boundary else record.covered_m2
    name = _name(record.details.field, "Field")
    field = SubElement(root, "PFD", A="PFD1", C=name, D=str(round(area_m2)), E="CTR1", F="FRM1", G="CTP1")
    if record.details.parcel:
        field.set("B", _name(record.details.parcel, ""))
    if boundary is None:
        return
    field_type, buffer_type = "1", "11"
    for kind, shape in ((field_type, boundary.shape), (buffer_type, boundary.shape.difference(boundary.spray_shape))):
        for polygon in shapely.get_parts(shape):
            if polygon.area > 1:
                _add_polygon(field, kind, shapely.transform(polygon, boundary.plane.to_degrees))


def _add_polygon(field: Element, kind: str, degrees: shapely.Polygon) -> None:
    polygon = SubElement(field, "PLN", A=kind)
    for ring_type, ring in (("1", degrees.exterior), *(("2", hole) for hole in degrees.interiors)):
        line = SubElement(polygon, "LSG", A=ring_type)
        for longitude, latitude in ring.coords:
            SubElement(line, "PNT", A="2", C=f"{latitude:.9f}", D=f"{longitude:.9f}")


def _add_task(root: Element, number: int, name: str, status: str) -> Element:
    return SubElement(root, "TSK", A=f"TSK{number}", B=name, C="CTR1", D="FRM1", E="PFD1", F="WKR1", G=status)


def _add_grid(task: Element, folder: Path, number: int, squares: Squares, quantity: str, values: Floats) -> None:
    """Outside the grid, and where the machine loses its position, nothing is applied."""
    task.attrib |= dict.fromkeys("HIJ", OUTSIDE_ZONE)
    for zone in (OUTSIDE_ZONE, GRID_ZONE):
        SubElement(SubElement(task, "TZN", A=zone), "PDV", A=quantity, B="0", C="PDT1")
    name = f"GRD{number:05d}"
    content = np.rint(values.astype(float)).clip(max=np.iinfo(np.int32).max).astype("<i4").tobytes()
    (folder / f"{name}.BIN").write_bytes(content)
    (west, south), (width, height), (rows, columns) = squares.corner, squares.size, values.shape
    grid = SubElement(task, "GRD", A=f"{south:.9f}", B=f"{west:.9f}", C=f"{height:.12f}", D=f"{width:.12f}")
    grid.attrib |= {"E": str(columns), "F": str(rows), "G": name, "H": str(len(content))}
    grid.attrib |= {"I": VALUES_IN_GRID, "J": GRID_ZONE}
