"""What each button does. An order returns what to tell the operator, or raises InputError."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ConfigDict, validate_call

from weed_console.errands import Errands
from weed_console.fields import Fields, Outline
from weed_console.link import Link
from weed_console.models import Models
from weed_console.pairing import folder_of
from weed_console.settings import ConsoleSettings
from weed_core import config
from weed_core.boundary import Area, Boundary, Zone
from weed_core.errors import InputError
from weed_core.jobs import JobDetails

TEST_VERDICT_S = 0.4

type Order = Callable[..., Awaitable[str]]
ORDERS: dict[str, Order] = {}


def order[F: Order](method: F) -> F:
    """Offer a method to the page, with its arguments checked against their types."""
    ORDERS[method.__name__] = validate_call(config=ConfigDict(allow_inf_nan=False))(method)
    return method


class Desk:
    def __init__(self, settings: ConsoleSettings, link: Link) -> None:
        folder = folder_of(settings.console)
        self.settings = settings
        self.link = link
        self.news = link.news
        self.fields = Fields(folder / "fields")
        self.models = Models(folder, settings.model)
        self.errands = Errands(settings, folder)
        self.outline: Outline | None = None
        self._stops = 0
        self.news.on_fix = lambda fix: self.outline.add(fix) if self.outline else None

    @order
    async def stop(self) -> str:
        self._stops += 1
        await self.link.switch("arm", False)
        with contextlib.suppress(InputError):  # The robot stands, and arming pauses the job too.
            await self.link.switch("pause", True)
        return ""

    @order
    async def arm(self) -> str:
        """Arming alone never sets the robot off."""
        stops = self._stops
        await self._restore_model()
        await self.link.switch("pause", True)
        if self._stops != stops:
            raise InputError("Someone has tapped Stop.")
        await self.link.switch("arm", True)
        return ""

    @order
    async def start(self) -> str:
        """Begin the job, or resume it."""
        if not self.news.armed:
            raise InputError("Arm the robot first.")
        if self.news.has_goal:
            await self.link.switch("pause", False)
        elif "weeder" in self.settings.nodes:
            await self.link.switch("cover", True)
        else:
            raise InputError("This robot is not set up for fields. Turn on mapping.plants in its file.")
        return ""

    @order
    async def pause(self) -> str:
        await self.link.switch("pause", True)
        return ""

    @order
    async def set_spray(self, live: bool) -> str:
        await self.link.switch("dry_run", not live)
        return ""

    @order
    async def refill(self) -> str:
        await self.link.refill()
        return "The tank counts as full."

    @order
    async def check(self) -> str:
        await self.errands.check()
        return ""

    @order
    async def test_nozzle(self, nozzle: int) -> str:
        self._require_disarmed()
        if not 0 <= nozzle < self.settings.nozzles:
            raise InputError(f"There is no nozzle {nozzle + 1}.")
        if self.news.dry_run:
            raise InputError("No nozzle opens in a dry run. Choose Live first.")
        self.link.test_nozzle(nozzle)
        await asyncio.sleep(TEST_VERDICT_S)
        if refusal := self.news.note("safety", "nozzle_test"):
            raise InputError(refusal)
        return f"Nozzle {nozzle + 1} was told to open."

    @order
    async def save_job(self, details: dict[str, Any], is_new: bool) -> str:
        """A new job takes the boundary of the field that it names, if that is one of ours."""
        self._require_standing()
        checked = config.validate(JobDetails, details, "The job")
        boundary = self.fields.by_name.get(checked.field) if is_new else None
        if is_new and boundary is None and (job := self.news.job) and job.details.field == checked.field:
            boundary = job.boundary
        await self.link.start_job(checked, boundary, amend=not is_new)
        return "The new job is ready." if is_new else "The job's details are saved."

    @order
    async def export(self, job: int) -> str:
        self._require_standing()
        await self.errands.export(job)
        return ""

    @order
    async def remove_field(self, name: str) -> str:
        self.fields.remove(name)
        return f"{name} is removed."

    async def import_fields(self, files: dict[str, bytes]) -> str:
        self._require_standing()
        return f"Imported: {', '.join(await asyncio.to_thread(self.fields.import_files, files))}."

    @order
    async def begin_outline(self) -> str:
        if not Outline.can_use(self.news.live_fix):
            raise InputError("An outline needs a fix that is good to half a metre.")
        self.outline = self.outline or Outline()
        return "Drive round the edge."

    @order
    async def drop_outline(self) -> str:
        self.outline = None
        return ""

    @order
    async def outline_field(self, name: str) -> str:
        area = Area([self._outlined().ring()], name)
        saved = self.fields.add(Boundary([area], "the outline"))
        self.outline = None
        return f"{saved} is saved."

    @order
    async def outline_zone(self, field: str, zone: Zone, buffer_m: float) -> str:
        """It holds for a job on that field at once."""
        self._require_standing()
        boundary = self.fields.add_zone(field, Area([self._outlined().ring()], "", zone, buffer_m))
        self.outline = None
        if (job := self.news.job) and job.details.field == field:
            await self.link.start_job(job.details, boundary, amend=True)
        return f"The zone is added to {field}."

    @order
    async def record(self, on: bool) -> str:
        if on:
            self.errands.start_recording()
            return "Recording. Drive along the rows for a minute or two."
        await self.errands.stop_recording()
        return "The drive is saved."

    @order
    async def choose_model(self, name: str) -> str:
        self._require_disarmed()
        model = self.models.named(name)
        await self.link.choose_model(model)
        self.models.remember(model)
        return f"The robot now uses {name}."

    async def _restore_model(self) -> None:
        """After a restart, the robot runs the model of its file."""
        model = self.models.remembered()
        if model and model != self.news.note("segmenter", "chosen") and not self.news.armed:
            await self.link.choose_model(model)

    def _outlined(self) -> Outline:
        if self.outline is None:
            raise InputError("No outline has been begun.")
        return self.outline

    def _require_standing(self) -> None:
        if self.news.is_working:
            raise InputError("Pause the job first.")

    def _require_disarmed(self) -> None:
        if self.news.armed:
            raise InputError("Tap Stop first.")
