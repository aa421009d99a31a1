"""Settings of the Hugging Face client, which it reads from the environment as it is imported."""

import os

TIMEOUT_VARIABLES = "HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"
LONGEST_TIMEOUT_S = 2_000_000  # The system counts a wait in 31 bits of milliseconds.


def limit_timeouts() -> None:
    """People set these to "for ever" for a slow mirror, and the client then fails at each new connection."""
    for name in TIMEOUT_VARIABLES:
        seconds = os.getenv(name, "")
        if seconds.isdecimal() and int(seconds) > LONGEST_TIMEOUT_S:
            os.environ[name] = str(LONGEST_TIMEOUT_S)
