"""Starts Gazebo and drives its clock and models through its services."""

import contextlib
import queue
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from weed_core.geometry import Floats, rigid
from weed_core.images import Pixels
from weed_sim.gazebo import bindings
from weed_sim.timing import Timing

Boolean: Any = bindings.messages("boolean").Boolean
Light: Any = bindings.messages("light").Light
Pose_V: Any = bindings.messages("pose_v").Pose_V
WorldControl: Any = bindings.messages("world_control").WorldControl
Node: Any = bindings.transport().Node

WORLD = "/world/weed"
START_TIMEOUT_S = 90.0
_FIRST_RENDER_WAIT_S, _SETTLE_S, _FIRST_FRAME_RETRY_S = 20.0, 0.7, 4.0
_SERVICES = ("control", "set_pose_vector", "light_config")


def stamp_s(message: Any) -> float:
    stamp = (message.pose[0] if isinstance(message, Pose_V) else message).header.stamp  # A list has no stamp itself.
    return float(stamp.sec + stamp.nsec * 1e-9)


def pixels(image: Any) -> Pixels:
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)


def transform(pose: Any) -> Floats:
    position, rotation = pose.position, pose.orientation
    return rigid((position.x, position.y, position.z), (rotation.x, rotation.y, rotation.z, rotation.w))


def sunlight(sun: Mapping[str, list[float]]) -> Any:
    return Light(
        name="sun",
        type=Light.DIRECTIONAL,
        intensity=1,
        direction=dict(zip("xyz", sun["direction"], strict=True)),
        diffuse=dict(zip("rgba", [*sun["colour"], 1], strict=True)),
        specular={"r": 0.1, "g": 0.1, "b": 0.1, "a": 1},
    )


class Gazebo:
    """A client of the running world. Messages of every subscribed topic arrive in `inbox` as (topic, message)."""

    def __init__(self, timing: Timing) -> None:
        self._timing = timing
        self.node = Node()
        self.inbox: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._frames, self._stepped_wall_s, self._warm = 0, 0.0, False
        self._ready_wall_s: float | None = None

    def subscribe(self, topic: str, message_type: Any, wake: Callable[[], None] = lambda: None) -> None:
        """`wake` runs on Gazebo's thread after each message."""

        def deliver(message: Any) -> None:
            self.inbox.put((topic, message))
            wake()

        self.node.subscribe(message_type, topic, deliver)

    def drain(self) -> Iterator[tuple[str, Any]]:
        while not self.inbox.empty():
            yield self.inbox.get()

    def is_up(self) -> bool:
        """Say whether the paused world may be started. Poll this, and leave the inbox alone till then."""
        now_s = time.monotonic()
        if self._ready_wall_s is None:
            # Until one request has been answered, another may be lost while the sockets connect.
            if {f"{WORLD}/{service}" for service in _SERVICES} <= set(self.node.service_list()):
                answered, _ = self.node.request(
                    f"{WORLD}/control", WorldControl(pause=True), WorldControl, Boolean, 500
                )
                self._ready_wall_s = now_s + _FIRST_RENDER_WAIT_S if answered else None
            return False
        # Gazebo renders one frame while still paused, and can deadlock if it is started during that.
        if not self.inbox.empty():
            self._ready_wall_s = min(self._ready_wall_s, now_s + _SETTLE_S)
        return now_s >= self._ready_wall_s

    def close(self) -> None:
        """Stop the callbacks, which would crash an interpreter that is shutting down."""
        for topic in self.node.subscribed_topics():
            self.node.unsubscribe(topic)

    @property
    def frame_s(self) -> float:
        """The stamp of the frame that the last step leads to."""
        return self._frames * self._timing.frame_s

    def has_frame(self, newest: Mapping[str, Any], topics: Collection[str]) -> bool:
        """Say whether the `newest` message of each of `topics` is from the end of the last step."""
        due_s = self.frame_s - self._timing.step_s / 2
        done = all(topic in newest and stamp_s(newest[topic]) > due_s for topic in topics)
        self._warm |= done
        # A sensor may send its first messages before we are connected to it.
        if not self._warm and time.monotonic() - self._stepped_wall_s > _FIRST_FRAME_RETRY_S:
            self.step_frame()
        return done

    def wait_for_frame(self, topics: Collection[str]) -> dict[str, Any]:
        newest: dict[str, Any] = {}
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.has_frame(newest, topics):
            if time.monotonic() > deadline:
                raise TimeoutError(f"Gazebo stopped sending {', '.join(topics)}.")
            with contextlib.suppress(queue.Empty):
                newest.update([self.inbox.get(timeout=0.5)])
        return newest

    def wait_until_up(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.is_up():
            if time.monotonic() > deadline:
                raise TimeoutError(f"Gazebo did not start within {START_TIMEOUT_S:.0f} s.")
            time.sleep(0.05)

    def send(self, service: str, request: Any) -> None:
        """Call a service without waiting. Requests are carried out in order, and the sensor messages are the answer.

        The bindings keep Python's lock while they wait, and a reply may queue behind a message that needs that lock.
        """
        self.node.request(f"{WORLD}/{service}", request, type(request), Boolean, 0)

    def step_frame(self) -> None:
        self._frames, self._stepped_wall_s = self._frames + 1, time.monotonic()
        # An absolute time, unlike a count of steps, leaves us in step with the world even if a request is lost.
        sec, nsec = divmod(round(self.frame_s * 1e9), 10**9)
        self.send("control", WorldControl(pause=False, run_to_sim_time={"sec": sec, "nsec": nsec}))

    def run_free(self) -> None:
        self.send("control", WorldControl(pause=False))
