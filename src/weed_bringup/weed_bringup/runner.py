"""Starts a simulation's processes without `launch`, and leaves none behind."""

import json
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from weed_bringup.graph import Node, Simulation
from weed_core import processes
from weed_core.console import console
from weed_core.errors import InputError

GRACE_S = 15.0  # After a node dies, the run goes on this long, so that the bag shows what the rest made of it.


def node_command(node: Node) -> list[str]:
    try:
        from ament_index_python import get_package_prefix

        prefix = get_package_prefix(node.package)
    except (ImportError, KeyError, OSError) as error:
        raise InputError("The ROS workspace is not built and sourced. Run this as ./weed in a checkout.") from error
    return [str(Path(prefix, "lib", node.package, node.name)), "--ros-args", "--params-file", str(node.parameters)]


def run_simulation(simulation: Simulation) -> dict[str, Any]:
    """Run until the referee has decided, and return its result."""
    logs = simulation.out / "logs"
    logs.mkdir()
    commands = simulation.programs | {node.name: node_command(node) for node in simulation.nodes}
    children: dict[str, subprocess.Popen[bytes]] = {}
    interrupts: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    handlers = {number: signal.signal(number, lambda number, _: interrupts.append(number)) for number in numbers}
    try:
        for name, command in commands.items():
            children[name] = processes.start(command, logs / f"{name}.log", simulation.environment)
        _wait(children, interrupts, logs)
    finally:
        # Safety goes first, while the base is still there to hear its last command. Gazebo goes last.
        for group in (["safety"], [name for name in children if name not in simulation.programs], list(children)):
            processes.stop([children[name] for name in group if name in children], patience_s=60)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    if not (simulation.out / "result.json").exists():
        return {"success": False, "reason": f"The referee left no result. See {logs}."}
    result: dict[str, Any] = json.loads((simulation.out / "result.json").read_bytes())
    return result


def _wait(children: dict[str, subprocess.Popen[bytes]], interrupts: list[int], logs: Path) -> None:
    started_s, deadline_s = time.monotonic(), None
    watched = {name: child for name, child in children.items() if name not in ("referee", "gazebo-gui")}
    with console.status("") as status:
        while children["referee"].poll() is None and not interrupts:
            now_s = time.monotonic()
            status.update(f"Simulating, {now_s - started_s:.0f} s so far. Ctrl-C stops the robot and keeps the record.")
            for name in [name for name, child in watched.items() if child.poll() is not None]:
                last_words = (logs / f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
                console.print(f"{name} exited with status {watched.pop(name).returncode}. {last_words}")
                deadline_s = deadline_s or now_s + GRACE_S
            if deadline_s and now_s > deadline_s:
                return
            time.sleep(0.1)
