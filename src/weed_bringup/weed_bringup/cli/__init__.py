"""The `weed` command. Each subcommand imports what it needs when it runs, which keeps start-up short."""

import io
import os
import sys

from weed_bringup.cli import (  # noqa: F401  They add their commands.
    bench,
    datasets,
    fields,
    hardware,
    models,
    operate,
    plan,
    recordings,
    simulate,
)
from weed_bringup.cli.common import app
from weed_core import hub
from weed_core.errors import InputError


def main() -> None:
    # Our own messages name the file; the decoders' would only add noise.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    hub.limit_timeouts()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may be in any encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="weed")
    except (InputError, OSError) as error:
        print(f"weed: {error}", file=sys.stderr)
        sys.exit(2)
