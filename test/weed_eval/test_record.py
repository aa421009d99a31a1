import csv
from datetime import datetime
from xml.etree import ElementTree

import numpy as np
import pytest
import shapefile
import shapely

from sprayer import PLANE, Sprayer, rtk, weed_at, write_boundary
from weed_core.boundary import read_boundary
from weed_core.jobs import JobDetails
from weed_eval.reports.job.export import export

NOON_S = datetime(2026, 5, 4, 12).timestamp()
WEEDS = [weed_at(3.6, 0.12), weed_at(5.5, -0.12), weed_at(7.5, 0.1)]
NEAR = "A person is near."
DETAILS = {"field": "<i>Top</i>", "crop": "Beet", "operator": "=cmd|' /C calc'!A0", "product": '+Acid, "strong"\x0b'}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """The last weed is passed with a person near."""
    folder = tmp_path_factory.mktemp("job")
    boundary = write_boundary(folder / "field.geojson", shapely.box(-3, -4, 14, 4))
    details = JobDetails(**DETAILS, dose_l_per_ha=200, nozzle_flow_l_per_min=0.6)
    sprayer = Sprayer(folder / "field.db", job=details, boundary=str(boundary))
    sprayer.drive(WEEDS, 9, from_s=NOON_S, fix=rtk, inhibited=lambda time_s: NEAR if time_s > 6.5 else "")
    sprayer.close()
    export(folder / "field.db", folder / "out", overwrite=False)
    with (folder / "out" / "record.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    return sprayer, folder / "out", row


def test_the_record_has_the_time_the_area_and_the_litres_that_flowed(job):
    sprayer, _, row = job
    assert (row["date"], row["start_time"][:5], row["crop"]) == ("2026-05-04", "12:00", "Beet")
    assert float(row["litres"]) == pytest.approx(sprayer.valves.open_s * 0.6 / 60, rel=0.01)
    assert float(row["area_ha"]) * 10_000 == pytest.approx(6.5 * 0.5, rel=0.05)
    assert float(row["product_l"]) == pytest.approx(200 * sprayer.wet.area / 10_000, rel=0.05)


def test_typed_text_is_neither_a_formula_nor_markup(job):
    _, out, row = job
    assert (row["operator"], row["product"][:7]) == (f"'{DETAILS['operator']}", "'+Acid,")
    assert "&lt;i&gt;Top" in (out / "record.html").read_text()
    assert ElementTree.parse(out / "TASKDATA" / "TASKDATA.XML").find("PFD").get("C") == "<i>Top</i>"


def test_the_shapefiles_hold_what_was_sprayed_and_what_should_be(job):
    _, out, row = job
    places = shapely.points(PLANE.to_degrees(np.array([plant.position_m for plant in WEEDS])))
    covers = {}
    for name in "as_applied", "prescription":
        with shapefile.Reader(out / name) as reader:
            covers[name] = shapely.union_all([shapely.geometry.shape(each) for each in reader.shapes()])
            if name == "as_applied":
                assert sum(record.litres for record in reader.records()) == pytest.approx(float(row["litres"]), 0.01)
    assert shapely.intersects(covers["as_applied"], places).tolist() == [True, True, False]
    assert shapely.intersects(covers["prescription"], places).all()


def test_the_isoxml_holds_the_field_and_the_dose_where_the_weeds_are(job):
    folder = job[1] / "TASKDATA"
    assert read_boundary(folder / "TASKDATA.XML").shape.area == pytest.approx(17 * 8, rel=1e-3)
    grid = ElementTree.parse(folder / "TASKDATA.XML").find("TSK[@G='1']/GRD").attrib
    doses = np.fromfile(folder / f"{grid['G']}.BIN", "<i4").reshape(int(grid["F"]), int(grid["E"]))
    for longitude, latitude in PLANE.to_degrees(np.array([plant.position_m for plant in WEEDS])):
        row = int((latitude - float(grid["A"])) / float(grid["C"]))
        column = int((longitude - float(grid["B"])) / float(grid["D"]))
        assert doses[row, column] == 2_000_000  # mm³/m²
    assert (doses == 0).any()


def test_the_report_says_why_a_weed_was_left(job):
    assert f"The nozzles were shut. {NEAR}" in (job[1] / "report.html").read_text()
