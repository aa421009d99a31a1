"""Serves the page, and carries news to each phone and its orders back. It runs in a thread of its own."""

import asyncio
import contextlib
import math
import socket
import threading
import time
from pathlib import Path
from typing import Any

from aiohttp import WSMsgType, web

from weed_console import pairing
from weed_console.access import Access
from weed_console.drawing import draw_map
from weed_console.joystick import Joystick
from weed_console.link import Link
from weed_console.orders import ORDERS, Desk
from weed_console.screen import Screen
from weed_console.settings import ConsoleSettings
from weed_core.boundary.reading import MAX_BYTES
from weed_core.errors import InputError

PAGE = Path(__file__).parent / "page"
TICK_S = 0.15
HEARTBEAT_S = 5.0
MOST_MESSAGE_BYTES = 1000
FORM_BYTES = 1 << 16
CLOSING_S = 1.0
SETTING_OFF = ("arm", "start", "test_nozzle")  # These must not act when a bad link delivers them late.
FRESH_ORDER_S = 3.0


class Server:
    def __init__(self, settings: ConsoleSettings, link: Link) -> None:
        console = settings.console
        folder = pairing.folder_of(console)
        self._claim = pairing.claim(folder)
        if self._claim is None:
            raise InputError(f"A console is running already, with the folder {folder}.")
        try:
            family = socket.AF_INET6 if ":" in console.host else socket.AF_INET
            self._socket = socket.create_server((console.host, console.port), family=family)
        except OSError as error:
            place = f"{console.host}:{console.port}"
            raise InputError(f"The console cannot listen on {place}: {error}. Set console.port or .host.") from error
        self._link = link
        self._desk = Desk(settings, link)
        self._screen = Screen(self._desk)
        self._joystick = Joystick(settings, link.steer)
        self._access = Access(folder, console.port)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._ending.set()
        self._thread.join()

    async def _serve(self) -> None:
        records = self._desk.errands.records
        records.mkdir(exist_ok=True)
        app = web.Application(client_max_size=MAX_BYTES + FORM_BYTES)
        self._access.guard(app)
        app.router.add_get("/", self._index)
        app.router.add_static("/page", PAGE)
        app.router.add_static("/records", records)
        app.router.add_get("/socket", self._talk)
        app.router.add_get("/picture", self._picture)
        app.router.add_get("/map", self._map)
        app.router.add_post("/import", self._import)
        app.router.add_post("/orders/{name}", self._order)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=CLOSING_S)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        while not self._ending.is_set():
            await self._desk.errands.mind_recording()
            await asyncio.sleep(TICK_S)
        await self._desk.errands.stop_recording()
        await runner.cleanup()

    async def _index(self, _: web.Request) -> web.FileResponse:
        return web.FileResponse(PAGE / "index.html")

    async def _picture(self, _: web.Request) -> web.Response:
        jpeg = await asyncio.to_thread(self._link.picture)
        return web.Response(body=jpeg, content_type="image/jpeg") if jpeg else web.Response(status=204)

    async def _map(self, _: web.Request) -> web.Response:
        outline = self._desk.outline
        return web.json_response(draw_map(self._desk.news, list(outline.points) if outline else []))

    async def _import(self, request: web.Request) -> web.Response:
        uploads = (part for part in (await request.post()).values() if isinstance(part, web.FileField))
        return await _answer(self._desk.import_fields({part.filename: part.file.read() for part in uploads}))

    async def _order(self, request: web.Request) -> web.Response:
        if (order := ORDERS.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound

        async def carry_out() -> str:
            try:
                values = dict(await request.json())
                age_s = time.monotonic() - values.pop("time", -math.inf)
                if request.match_info["name"] in SETTING_OFF and not 0 <= age_s < FRESH_ORDER_S:
                    raise InputError("That order took too long to arrive. Tap again.")
                return await order(self._desk, **values)
            except InputError:
                raise
            except (ValueError, TypeError) as error:
                raise InputError("The order is not complete, or a value in it is of the wrong kind.") from error

        return await _answer(carry_out())

    async def _talk(self, request: web.Request) -> web.WebSocketResponse:
        phone = web.WebSocketResponse(heartbeat=HEARTBEAT_S, max_msg_size=MOST_MESSAGE_BYTES, compress=False)
        await phone.prepare(request)
        telling = asyncio.create_task(self._tell(request, phone))
        try:
            async for message in phone:
                if message.type is WSMsgType.TEXT and self._access.is_paired(request):
                    with contextlib.suppress(ValueError, LookupError, TypeError, OverflowError):
                        self._hear(phone, message.json())
        finally:
            self._joystick.release(phone)
            telling.cancel()
        return phone

    def _hear(self, phone: web.WebSocketResponse, message: dict[str, Any]) -> None:
        match message["kind"]:
            case "stop":
                self._begin(self._desk.stop())
            case "release":
                self._joystick.release(phone)
            case "push":
                if self._desk.news.is_working:  # Or the job would go on a second after the finger lifts.
                    self._begin(self._desk.pause())
                self._joystick.push(phone, float(message["forward"]), float(message["left"]), float(message["time"]))

    def _begin(self, order: Any) -> None:
        task = asyncio.create_task(_answer(order))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _tell(self, request: web.Request, phone: web.WebSocketResponse) -> None:
        """Each phone has its own loop, so a slow one holds up no other. Only what has changed is sent."""
        told: dict[str, Any] = {}
        with contextlib.suppress(ConnectionError):
            while self._access.is_paired(request) and not self._ending.is_set():
                document = self._screen.document() | {"has_joystick": self._joystick.is_free_for(phone)}
                changed = {key: value for key, value in document.items() if key not in told or told[key] != value}
                told = document
                await phone.send_json(changed | {"time": time.monotonic()})
                await asyncio.sleep(TICK_S)
            await phone.close()


async def _answer(order: Any) -> web.Response:
    try:
        return web.json_response({"message": await order})
    except (InputError, OSError) as error:
        return web.json_response({"message": str(error)}, status=web.HTTPConflict.status_code)
