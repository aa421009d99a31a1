"""An operator's day: the real page in a real browser, against the real nodes in Gazebo. The tests run in order."""

import contextlib
import csv
import io
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import rclpy
from nav_msgs.msg import Odometry
from rclpy.executors import SingleThreadedExecutor

from phone import phone_at
from weed_core.ros.node import NEWEST_SENSOR
from weed_perception.segmentation.model_info import find_model

SETTINGS = "row_length_m=4", "rows=2", "people=0", "weeds_per_m2=5", "boom.tank_l=2", "camera.rate_hz=5"
HOSTILE = "=1+1 <b>Ann</b>"


class Wifi:
    """Passes connections on to the console. When it is down, nothing gets through and nothing is closed."""

    def __init__(self, address):
        self.is_up = True
        self._port = urlsplit(address).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = address.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        while True:
            near = self._listener.accept()[0]
            with contextlib.suppress(OSError):
                far = socket.create_connection(("127.0.0.1", self._port))
                for ends in (near, far), (far, near):
                    threading.Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with contextlib.suppress(OSError), source, target:
            while data := source.recv(1 << 16):
                while not self.is_up:
                    time.sleep(0.02)
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


class Wheels:
    def __init__(self, context):
        self._speeds_mps = []
        node = rclpy.create_node("wheels", context=context)
        node.create_subscription(Odometry, "odom", self._on_odometry, NEWEST_SENSOR)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(node)

    def _on_odometry(self, message):
        self._speeds_mps.append(abs(message.twist.twist.linear.x))

    def speeds_mps(self, frames):
        self._speeds_mps = []
        while len(self._speeds_mps) <= frames:
            self._executor.spin_once(0.1)
        return self._speeds_mps[1:]  # The first may have waited.

    def stand(self):
        return max(self.speeds_mps(8)) < 0.01

    def turn(self):
        return min(self.speeds_mps(2)) > 0.05


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("day")


@pytest.fixture(scope="module")
def simulation(out):
    command = [sys.executable, "-m", "weed_bringup", "sim", "field", "--console", "--seed=0", f"--out={out}"]
    with subprocess.Popen([*command, *(f"--set={each}" for each in SETTINGS)], stdout=subprocess.PIPE) as simulation:
        yield simulation
        simulation.send_signal(signal.SIGINT)
        simulation.communicate()


@pytest.fixture(scope="module")
def address(simulation):
    address = simulation.stdout.readline().decode().removeprefix("Console: ").strip()
    deadline_s = time.monotonic() + 120
    while True:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", urlsplit(address).port)):
            return address
        assert time.monotonic() < deadline_s
        time.sleep(0.2)


@pytest.fixture(scope="module")
def wheels(simulation, address):
    child = Path(f"/proc/{simulation.pid}/task/{simulation.pid}/children").read_text().split()[-1]
    (domain,) = re.findall(r"\0ROS_DOMAIN_ID=(\d+)", Path(f"/proc/{child}/environ").read_text())
    context = rclpy.Context()
    rclpy.init(context=context, domain_id=int(domain))
    yield Wheels(context)
    context.shutdown()


@pytest.fixture(scope="module")
def wifi(address):
    return Wifi(address)


@pytest.fixture(scope="module")
def phone(wifi):
    with phone_at(wifi.address) as phone:
        phone.sees("#phase", "Stopped")
        phone.until(lambda: phone.text("#advice").count(".") == 2)  # Only that it is not armed, and what to do.
        yield phone


@pytest.fixture(scope="module")
def other_phone(address):
    with phone_at(address) as phone:
        yield phone


def drive_back(phone, wheels):
    phone.push_joystick(0, 20)
    phone.until(wheels.turn)


def test_a_browser_that_has_not_paired_gets_nothing(address):
    home = address.partition("/pair")[0]
    with phone_at(home) as stranger:
        assert "not paired" in stranger.text("h1")
        stranger.browser.get(f"{home}/pair?secret=guess")
        assert "not paired" in stranger.text("h1")


@pytest.mark.parametrize("path", ["/orders/arm", "/socket", "/import"])
def test_another_site_cannot_use_a_paired_browser(address, path):
    parts = urlsplit(address)
    headers = {"Cookie": f"weed-{parts.port}={parts.query.removeprefix('secret=')}", "Origin": "http://127.0.0.1:1"}
    request = urllib.request.Request(f"http://{parts.netloc}{path}", None if path == "/socket" else b"{}", headers)
    with pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
    with refusal.value:
        assert b"own page" in refusal.value.read()


def test_it_begins_disarmed_and_dry_and_stop_is_always_in_view(phone):
    assert phone.text("#spray") == "DRY RUN"
    assert "not armed" in phone.text("#advice")
    phone.until(lambda: phone.find("#work .picture").get_property("naturalWidth"))
    for tab in "drive", "job", "check", "work":
        phone.tab(tab)
        assert phone.browser.execute_script("const m = document.querySelector('main'); return m.scrollWidth") <= 390
        phone.browser.execute_script("document.querySelector('main').scrollTop = 9999")
        assert phone.is_in_view("#stop")


def test_a_field_is_imported_and_a_job_is_begun_on_it(phone, out):
    phone.tab("job")
    (out / "notes.geojson").write_text("north")
    phone.find("#import").send_keys(str(out / "notes.geojson"))
    phone.sees("#toast.bad", "notes.geojson")
    phone.find("#import").send_keys(str(next(out.glob("world/*.geojson"))))
    phone.sees("#fields", " ha")
    details = {"crop": "Beet", "operator": HOSTILE, "product": "Acid", "nozzle_flow_l_per_min": "0,06"}
    phone.fill("#job-form", field=phone.text("#fields strong"), dose_l_per_ha="200", **details)
    phone.tap("#new-job")
    phone.sees("#toast", "The new job is ready")


def test_the_checks_run_and_a_nozzle_is_tested_only_when_live(phone):
    phone.tab("check")
    phone.tap("#run-checks")
    phone.sees("#findings", "checks passed")
    phone.tap("#nozzles button")
    phone.sees("#toast", "dry run")
    phone.confirm("#live")
    phone.sees("#spray", "LIVE SPRAY")
    phone.tap("#nozzles button")
    phone.sees("#toast", "Nozzle 1 was told to open")


def test_a_model_is_chosen_and_a_broken_one_is_refused(phone, out):
    (out / "console" / "models" / "broken.onnx").write_text("no model")
    shutil.copy(find_model("field"), out / "console" / "models" / "mine.onnx")
    phone.sees("#models", "mine.onnx")
    phone.tap("#models button:nth-child(2)")
    phone.sees("#toast.bad", "broken.onnx")
    phone.tap("#models button:nth-child(3)")
    phone.sees("#models [aria-pressed=true]", "mine.onnx")


def test_the_joystick_has_one_holder_and_stops_when_the_finger_lifts(phone, other_phone, wheels):
    for each in phone, other_phone:
        each.tab("drive")
        each.sees("#joystick-note", "Arm first")
    phone.go("Arm", "Armed")
    drive_back(phone, wheels)
    other_phone.sees("#joystick-note", "Another phone")
    phone.lift_finger()
    phone.until(wheels.stand)


def test_a_dropped_link_stops_the_joystick_and_old_pushes_move_nothing(phone, wifi, wheels):
    drive_back(phone, wheels)
    wifi.is_up = False
    phone.sees("#spray", "NO LINK")
    phone.until(wheels.stand)
    wifi.is_up = True
    assert wheels.stand()
    phone.sees("#phase", "Armed")
    assert wheels.stand()
    phone.lift_finger()


def test_an_outline_that_encloses_nothing_is_not_saved(phone):
    phone.tap("#begin-outline")
    phone.sees("#outline-count", "Points so far: 1")
    phone.tap("#outline button")
    phone.sees("#toast.bad", "encloses nothing")
    phone.confirm("#drop-outline")
    phone.sees("#drive", "Begin an outline")


def test_a_drive_is_recorded(phone, out):
    phone.tap("#record")
    phone.sees("#record", "End the recording")
    phone.until(lambda: any(path.stat().st_size > 200_000 for path in out.glob("console/drives/*/*.mcap")))
    phone.tap("#record")
    phone.sees("#recorded", "weed adapt")
    assert list(out.glob("console/drives/*/metadata.yaml"))


def test_a_job_outlasts_a_pause_a_reload_and_a_stop_from_another_phone(phone, other_phone, wheels):
    phone.tab("work")
    phone.go("Start", "Working")
    phone.until(lambda: phone.text("#gauges dd") not in ("0%", ""))
    phone.go("Pause", "Paused")
    phone.browser.refresh()
    phone.sees("#advice", "paused")
    assert phone.text("#spray") == "LIVE SPRAY"
    phone.go("Resume", "Working")
    other_phone.tap("#stop")
    phone.sees("#phase", "Stopped")
    phone.until(wheels.stand)
    phone.go("Arm", "Paused")
    assert wheels.stand()
    phone.go("Resume", "Working")
    phone.browser.refresh()
    phone.sees("#phase", "Finished")
    phone.until(lambda: phone.find("#work .map image"))
    phone.confirm("#refill")
    phone.sees("#toast", "counts as full")


def test_the_record_holds_the_job_and_its_text_stays_text(phone):
    phone.tab("job")
    assert phone.find("[name=operator]").get_property("value") == HOSTILE
    phone.tap("#export")
    phone.sees("#links", "record.csv")
    (row,) = csv.DictReader(io.StringIO(phone.fetch(phone.find("#links a[href$=csv]").get_attribute("href"))))
    assert (row["crop"], row["operator"]) == ("Beet", f"'{HOSTILE}")
    assert 0 < float(row["litres"]) < 0.1
    phone.browser.get(phone.find("#links a").get_attribute("href"))
    assert HOSTILE in phone.text("body")
