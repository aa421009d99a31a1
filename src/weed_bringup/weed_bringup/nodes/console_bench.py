"""Times the stop button, and what a watching phone costs. This process is the camera, the base and the phone."""

import asyncio
import contextlib
import itertools
import json
import os
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any

import aiohttp
import numpy as np
import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.executors import ExternalShutdownException
from sensor_msgs.msg import Image

from weed_bringup import graph
from weed_bringup.robot import Robot
from weed_bringup.runner import node_command
from weed_bringup.scaling import made_up_photo
from weed_bringup.starting import prepare_robot
from weed_console import pairing
from weed_core import decoding, processes
from weed_core.camera import Lens
from weed_core.camera_files import write_camera_file
from weed_core.errors import InputError
from weed_core.geometry import Pose2
from weed_core.ros import messages
from weed_core.ros.node import SENSOR

FRAME_S = 0.1
LENS = Lens((640, 480), (230.0, 230.0), (319.5, 239.5))
MOUNT = [0.2, 0, 0.7, 0, 0.7, 0]
PATIENCE_S = 120.0
POLL_S = 0.05  # The page's joystick has this period too.
TURN_S = 4.0
UNWATCHED_AFTER_S = 4.0  # By then the console has dropped the camera's topics.
PICTURE_S = 0.25
PICTURES_A_MAP = 4


class StandIn:
    """A robot that stays where it is."""

    def __init__(self) -> None:
        self.node = rclpy.create_node("bench")
        self.latencies_s: list[float] = []
        self.is_moving = False
        self.stopped_s = 0.0
        self._photos = itertools.cycle([made_up_photo(LENS.size, seed)[0] for seed in range(4)])
        self._camera = self.node.create_publisher(Image, "camera/image_raw", SENSOR)
        self._odometry = self.node.create_publisher(Odometry, "odom", SENSOR)
        self.node.create_subscription(Twist, "cmd_vel", self._on_command, 10)
        self.node.create_subscription(TwistStamped, "cmd_vel_applied", self._on_applied, 10)
        self.node.create_timer(FRAME_S, self._send_frame)

    def spin(self) -> None:
        with contextlib.suppress(ExternalShutdownException):
            rclpy.spin(self.node)

    def _send_frame(self) -> None:
        now_s = time.time()
        odometry = Odometry(header=messages.header(now_s, "odom"), child_frame_id="base_link")
        odometry.pose.pose = messages.pose_to_message(Pose2().transform())
        self._odometry.publish(odometry)
        self._camera.publish(messages.image_to_message(next(self._photos), messages.header(now_s, "camera")))

    def _on_command(self, command: Twist) -> None:
        is_moving = command != Twist()
        if self.is_moving and not is_moving:
            self.stopped_s = time.perf_counter()
        self.is_moving = is_moving

    def _on_applied(self, command: TwistStamped) -> None:
        if frame_s := decoding.seconds(command.header.stamp):
            self.latencies_s.append(time.time() - frame_s)


class Phone:
    """Asks what the page asks."""

    def __init__(self, session: aiohttp.ClientSession, socket: aiohttp.ClientWebSocketResponse[Any]) -> None:
        self.state: dict[str, Any] = {}
        self._session = session
        self._socket = socket

    async def listen(self) -> None:
        async for message in self._socket:
            self.state |= message.json()

    async def look(self) -> None:
        for count in itertools.count():
            for path in ("/picture", "/map") if count % PICTURES_A_MAP == 0 else ("/picture",):
                async with self._session.get(path) as response:
                    await response.read()
            await asyncio.sleep(PICTURE_S)

    async def order(self, name: str) -> None:
        async with self._session.post(f"/orders/{name}", data=json.dumps({"time": self.state["time"]})) as response:
            if not response.ok:
                raise InputError((await response.json())["message"])

    async def say(self, kind: str, **values: float) -> None:
        await self._socket.send_json({"kind": kind, "time": self.state["time"], **values})

    async def push(self) -> None:
        while True:
            await self.say("push", forward=1.0, left=0.0)
            await asyncio.sleep(POLL_S)


async def _until(condition: Callable[[], Any]) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise InputError(f"The robot's nodes did not answer within {PATIENCE_S:g} s.")
        await asyncio.sleep(POLL_S)


@contextlib.asynccontextmanager
async def _watching(address: str) -> AsyncIterator[Phone]:
    origin = address.partition("/pair")[0]
    cookies = aiohttp.CookieJar(unsafe=True)  # Or it keeps none from a bare IP address.
    async with aiohttp.ClientSession(origin, cookie_jar=cookies, headers={"Origin": origin}) as session:
        await session.get(address.removeprefix(origin))
        async with session.ws_connect("/socket") as socket:
            phone = Phone(session, socket)
            tasks = asyncio.create_task(phone.listen()), asyncio.create_task(phone.look())
            await _until(lambda: phone.state.get("phase", "offline") != "offline")
            yield phone
            for task in tasks:
                task.cancel()


async def _stop_s(robot: StandIn, phone: Phone, wait_s: float) -> float:
    """The finger stays on the joystick, so that only the button can have stopped the robot."""
    await phone.order("arm")
    pushing = asyncio.create_task(phone.push())
    await _until(lambda: robot.is_moving)
    await asyncio.sleep(wait_s)
    await _until(lambda: robot.is_moving)
    tapped_s = time.perf_counter()
    await phone.say("stop")
    await _until(lambda: robot.stopped_s > tapped_s and phone.state["phase"] == "disarmed")
    pushing.cancel()
    return robot.stopped_s - tapped_s


async def _latencies_s(robot: StandIn, settling_s: float) -> list[float]:
    await asyncio.sleep(settling_s)
    robot.latencies_s = []
    await asyncio.sleep(TURN_S)
    return robot.latencies_s.copy()


async def _measure(robot: StandIn, address: str, rounds: int) -> dict[str, float]:
    await _until(lambda: len(robot.latencies_s) > TURN_S / FRAME_S)
    alone_s: list[float] = []
    watched_s: list[float] = []
    for _ in range(max(rounds // 4, 1)):
        alone_s += await _latencies_s(robot, UNWATCHED_AFTER_S)
        async with _watching(address):
            watched_s += await _latencies_s(robot, 1.0)
    async with _watching(address) as phone:
        stops_s = [await _stop_s(robot, phone, wait_s) for wait_s in np.linspace(FRAME_S, 2 * FRAME_S, rounds)]
    return {
        "stop_median_ms": 1000 * float(np.median(stops_s)),
        "stop_worst_ms": 1000 * max(stops_s),
        "latency_alone_ms": 1000 * float(np.median(alone_s)),
        "latency_watched_ms": 1000 * float(np.median(watched_s)),
    }


@contextlib.contextmanager
def _running(model: str, work: Path) -> Iterator[str]:
    """Start a robot's nodes, and yield the address of its console."""
    write_camera_file(work / "camera.yaml", LENS)
    robot = Robot.model_validate(
        {
            "model": model,
            "area_closed": True,
            "camera": {"file": str(work / "camera.yaml"), "mount": MOUNT},
            "console": {"folder": str(work / "console"), "port": pairing.free_port()},
        }
    )
    nodes = prepare_robot(robot, work / "run").nodes
    children = [processes.start(node_command(node), work / f"{node.name}.log", graph.ONE_THREAD) for node in nodes]
    try:
        yield pairing.addresses(robot.console)[0]
    finally:
        processes.stop(children)


def bench_console(model: str, rounds: int) -> list[dict[str, Any]]:
    """It runs in a ROS domain of its own."""
    os.environ.update(graph.private_network())
    rclpy.init()
    robot = StandIn()
    spinning = threading.Thread(target=robot.spin)
    spinning.start()
    try:
        with tempfile.TemporaryDirectory() as work, _running(model, Path(work)) as address:
            return [asyncio.run(_measure(robot, address, rounds))]
    finally:
        rclpy.try_shutdown()
        spinning.join()
