"""The secret that a phone needs, and the address that hands it over."""

import contextlib
import fcntl
import io
import os
import secrets
import socket
import struct
from pathlib import Path
from typing import IO

from weed_console.settings import Console
from weed_core.errors import InputError
from weed_core.files import prepare_output

SECRET_FILE = "secret"
LOCK_FILE = "console.lock"
SECRET_BYTES = 18
LEAST_LETTERS = 16
EVERYWHERE = "0.0.0.0"
LOOPBACK = "127.0.0.1"
_GET_ADDRESS = 0x8915  # Linux's SIOCGIFADDR, whose answer has the address in these bytes:
_ADDRESS_BYTES = slice(20, 24)


def folder_of(settings: Console) -> Path:
    folder = Path(settings.folder).expanduser()
    prepare_output(folder, (), overwrite=False)
    return folder


def secret(folder: Path) -> str:
    """It is made on first use, and only this user can read it."""
    path = folder / SECRET_FILE
    with contextlib.suppress(FileExistsError), open(path, "x", opener=_private) as file:
        file.write(secrets.token_urlsafe(SECRET_BYTES))
    text = path.read_text("ascii", "replace").strip()
    if len(text) < LEAST_LETTERS:
        raise InputError(f"{path} is damaged. Run weed console with --new-secret.")
    return text


def forget_secret(folder: Path) -> None:
    """Every phone must then pair again."""
    (folder / SECRET_FILE).unlink(missing_ok=True)


def claim(folder: Path) -> IO[bytes] | None:
    """Return a file to keep open while the console runs, or None if one runs already."""
    lock = (folder / LOCK_FILE).open("ab")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


def addresses(settings: Console) -> list[str]:
    hosts = (_own_hosts() or [LOOPBACK]) if settings.host == EVERYWHERE else [settings.host]
    key = secret(folder_of(settings))
    return [f"http://{f'[{host}]' if ':' in host else host}:{settings.port}/pair?secret={key}" for host in hosts]


def invitation(settings: Console) -> str:
    """Return the addresses as text, each with a QR code if a phone could reach it."""
    import segno

    text = io.StringIO()
    for address in addresses(settings):
        if settings.host not in (LOOPBACK, "localhost", "::1"):
            segno.make(address).terminal(text, compact=True)
        text.write(f"Console: {address}\n")
    return text.getvalue().rstrip("\n")


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _own_hosts() -> list[str]:
    hosts = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        for _, name in socket.if_nameindex():
            with contextlib.suppress(OSError):  # It has no address.
                answer = fcntl.ioctl(probe, _GET_ADDRESS, struct.pack("256s", name.encode()))
                hosts.append(socket.inet_ntoa(answer[_ADDRESS_BYTES]))
    return [host for host in hosts if host != LOOPBACK]
