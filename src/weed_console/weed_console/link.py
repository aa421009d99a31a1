"""What the console knows of the robot, and what it can ask of it. A ROS node fills this in."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from weed_core.boundary import Boundary
from weed_core.causes import Reason
from weed_core.gnss import Fix
from weed_core.grid import Grid
from weed_core.jobs import JobDetails
from weed_core.robot import Velocity

ALIVE_S = 3.0


@dataclass(frozen=True)
class NodeNews:
    reason: Reason | None
    notes: dict[str, str]
    heard_s: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class JobNews:
    id: int
    details: JobDetails
    boundary: Boundary | None


@dataclass
class News:
    """The newest of each message. `progress` is the topic's own, and `goal` the name of `goal_status`."""

    nodes: dict[str, NodeNews] = field(default_factory=dict)
    armed: bool = False
    dry_run: bool | None = None
    goal: str = ""
    job: JobNews | None = None
    progress: Any = None
    overview: Grid | None = None
    mode: str = ""
    battery: float = math.nan
    fix: Fix | None = None
    fix_s: float = -math.inf
    on_fix: Callable[[Fix], None] = lambda fix: None

    def node(self, name: str) -> NodeNews | None:
        """Return None unless it is alive."""
        news = self.nodes.get(name)
        return news if news and time.monotonic() - news.heard_s < ALIVE_S else None

    def note(self, node: str, key: str) -> str:
        return news.notes.get(key, "") if (news := self.node(node)) else ""

    @property
    def live_fix(self) -> Fix | None:
        return self.fix if time.monotonic() - self.fix_s < ALIVE_S else None

    @property
    def has_goal(self) -> bool:
        return self.goal == "driving"

    @property
    def is_working(self) -> bool:
        return self.armed and self.has_goal and not self.note("planner", "paused")


class Link(Protocol):
    """An order that the robot refuses, or does not answer, raises InputError."""

    news: News

    async def switch(self, service: str, on: bool) -> None:
        """Call `arm`, `dry_run`, `cover` or `pause`."""

    async def refill(self) -> None: ...

    async def start_job(self, details: JobDetails, boundary: Boundary | None, amend: bool) -> None: ...

    async def choose_model(self, model: str) -> None: ...

    def test_nozzle(self, nozzle: int) -> None: ...

    def steer(self, velocity: Velocity) -> None: ...

    def picture(self) -> bytes | None:
        """Return a JPEG of the newest frame with its mask and rows. The first call only begins to watch."""
