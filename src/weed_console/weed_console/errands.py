"""Long work, in processes of its own, so that the stop button never waits for it."""

import asyncio
import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from weed_console.settings import ConsoleSettings
from weed_core import processes
from weed_core.errors import InputError

LOWEST_PRIORITY = 19
BAD_INPUT = 2
LONGEST_DRIVE_S = 600.0
LEAST_FREE_BYTES = 1 << 30  # The field log needs room too.


async def _output(command: Sequence[str]) -> Any:
    child = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    os.setpriority(os.PRIO_PROCESS, child.pid, LOWEST_PRIORITY)
    printed, complaint = await child.communicate()
    if child.returncode == BAD_INPUT or not printed:
        raise InputError(complaint.decode(errors="replace").strip().rpartition("\n")[2].removeprefix("weed: "))
    return json.loads(printed)


class Errands:
    def __init__(self, settings: ConsoleSettings, folder: Path) -> None:
        self.records = folder / "records"
        self.findings: list[dict[str, str]] | None = None
        self.is_checking = False
        self.drive: Path | None = None
        self._settings = settings
        self._drives = folder / "drives"
        self._recorder: subprocess.Popen[bytes] | None = None
        self._recording_from_s = 0.0
        self._exporting = asyncio.Lock()

    @property
    def is_recording(self) -> bool:
        return self._recorder is not None and self._recorder.poll() is None

    async def check(self) -> None:
        if self.is_checking:
            return
        self.is_checking = True
        try:
            self.findings = (await _output(self._settings.doctor))["findings"]
        finally:
            self.is_checking = False

    async def export(self, job: int) -> None:
        """Write a job's files, and a ZIP file of them, under `records`."""
        if not self._settings.log:
            raise InputError("This robot keeps no field log. Set treatment.log in its file.")
        out = self.records / f"job-{job}"
        options = f"--out={out}", f"--job={job}", "--overwrite", "--json"
        async with self._exporting:
            await _output([*self._settings.exporter, self._settings.log, *options])
            await asyncio.to_thread(shutil.make_archive, str(out), "zip", out)

    def start_recording(self) -> None:
        if self.is_recording:
            return
        self._drives.mkdir(exist_ok=True)
        if not self._has_room():
            raise InputError("The robot has less than 1 GB free.")
        self.drive = self._drives / time.strftime("%Y%m%d-%H%M%S")
        if self.drive.exists():
            raise InputError("Wait a second, and try again.")
        command = [*self._settings.recorder, "-p", f"out:={json.dumps(str(self.drive), ensure_ascii=False)}"]
        self._recorder = processes.start(command, self._drives / "recorder.log", {})
        self._recording_from_s = time.monotonic()

    async def stop_recording(self) -> None:
        if self._recorder:
            await asyncio.to_thread(processes.stop, [self._recorder])

    async def mind_recording(self) -> None:
        """One that was forgotten must not fill the disk."""
        if self.is_recording and (time.monotonic() - self._recording_from_s > LONGEST_DRIVE_S or not self._has_room()):
            await self.stop_recording()

    def _has_room(self) -> bool:
        return shutil.disk_usage(self._drives).free > LEAST_FREE_BYTES
