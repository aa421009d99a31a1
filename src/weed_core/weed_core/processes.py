"""Child processes that never outlive their parent."""

import ctypes
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

SIGNAL_FILE = "signal"  # Among the logs, a child's request to its parent to signal some others.
RESTART = "RESTART"  # In place of a signal's name there: kill them, and start them again.
_PR_SET_PDEATHSIG = 1
_libc = ctypes.CDLL(None)


def _prepare_child() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)  # Covers our being killed.
    signal.pthread_sigmask(signal.SIG_SETMASK, [])  # A Ray worker blocks SIGINT, which its children would inherit.


def start(command: Sequence[str], log: Path, environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    """Start a child in a session of its own, so that Ctrl-C reaches only us and we choose the order of stopping."""
    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            preexec_fn=_prepare_child,
        )


def stop(children: Sequence[subprocess.Popen[bytes]], patience_s: float = 10.0) -> None:
    """Interrupt the children together, and kill any that has not left in time."""
    for child in children:
        child.send_signal(signal.SIGINT)
    for child in children:
        try:
            child.wait(patience_s)
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            child.wait()
