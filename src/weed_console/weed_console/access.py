"""Lets in only a browser that has paired, and only from the console's own page."""

import hmac
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from weed_console import pairing

PAIRING_PATH = "/pair"
COOKIE_S = 400 * 24 * 3600  # The longest that browsers allow.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
UNPAIRED = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Not paired</title>
<body style="font: 20px/1.4 system-ui, sans-serif; margin: 1.5rem">
<h1>This phone is not paired</h1>
<p>On the robot, run <code>weed console</code> with its robot file, and scan the QR code that it shows.</p>
"""


class Access:
    def __init__(self, folder: Path, port: int) -> None:
        self._folder = folder
        self._cookie = f"weed-{port}"  # Browsers share cookies between a host's ports.

    def guard(self, app: web.Application) -> None:
        app.middlewares.append(self._check)
        app.on_response_prepare.append(self._add_headers)
        app.router.add_get(PAIRING_PATH, self._pair)

    def is_paired(self, request: web.Request) -> bool:
        return self._is_secret(request.cookies.get(self._cookie, ""))

    def _is_secret(self, text: str) -> bool:
        """It is read each time, so that a new one locks every phone out at once."""
        return hmac.compare_digest(text.encode("utf-8", "replace"), pairing.secret(self._folder).encode())

    @web.middleware
    async def _check(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        # A browser names the origin of every request that could change anything, and of every socket.
        needs_origin = request.method not in ("GET", "HEAD") or "Upgrade" in request.headers
        origin = request.headers.get("Origin")
        if (origin or needs_origin) and origin not in (f"http://{request.host}", f"https://{request.host}"):
            raise web.HTTPForbidden(text="This request does not come from the console's own page.")
        if request.path != PAIRING_PATH and not self.is_paired(request):
            raise _unpaired()
        return await handler(request)

    async def _pair(self, request: web.Request) -> web.Response:
        given = request.query.get("secret", "")
        if not self._is_secret(given):
            raise _unpaired()
        onward = web.HTTPSeeOther("/")
        onward.set_cookie(self._cookie, given, max_age=COOKIE_S, httponly=True, samesite="Lax")
        raise onward

    async def _add_headers(self, _: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)


def _unpaired() -> web.HTTPForbidden:
    return web.HTTPForbidden(text=UNPAIRED, content_type="text/html")
