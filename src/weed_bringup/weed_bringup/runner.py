"""Starts a graph's processes without `launch`, and leaves none behind."""

import json
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console

from weed_bringup.graph import Graph, Node
from weed_core import processes, results
from weed_core.console import console
from weed_core.errors import InputError
from weed_core.processes import RESTART, SIGNAL_FILE

GRACE_S = 15.0  # After a node dies, the run goes on this long, so that the bag shows what the rest made of it.
SPARE = ("gazebo-gui", "console")  # The rest go on without these.
type Children = dict[str, subprocess.Popen[bytes]]
type Start = Callable[[str], subprocess.Popen[bytes]]


def node_command(node: Node) -> list[str]:
    try:
        from ament_index_python import get_package_prefix

        prefix = get_package_prefix(node.package)
    except (ImportError, KeyError, OSError) as error:
        raise InputError("The ROS workspace is not built and sourced. Run this as ./weed in a checkout.") from error
    rules = [f"{ours}:={theirs}" for ours, theirs in node.remappings.items()]
    rules += [f"__ns:=/{node.namespace.lstrip('/')}"] * bool(node.namespace)
    options = ["--params-file", str(node.parameters), *(word for rule in rules for word in ("-r", rule))]
    return [str(Path(prefix, "lib", node.package, node.name)), "--ros-args", *options]


def run_graph(graph: Graph, quiet: bool = False) -> bool:
    """Run until the graph's last node has exited or, with none named, until any has. Say if no interrupt ended it."""
    logs = graph.out / "logs"
    logs.mkdir(exist_ok=True)
    commands = graph.programs | {node.name: node_command(node) for node in graph.nodes}
    children: Children = {}
    interrupts: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) * (threading.current_thread() is threading.main_thread())
    handlers = {number: signal.signal(number, lambda number, _: interrupts.append(number)) for number in numbers}

    def start(name: str) -> subprocess.Popen[bytes]:
        children[name] = processes.start(commands[name], logs / f"{name}.log", graph.environment)
        return children[name]

    try:
        for name in commands:
            start(name)
        with (Console(quiet=True) if quiet else console).status("") as status:
            _wait(children, graph.last, interrupts, logs, status.update, start)
    finally:
        for child in children.values():
            child.send_signal(signal.SIGCONT)
        # Safety goes first, while the base is still there to hear its last command. Gazebo goes last.
        for group in (["safety"], [name for name in children if name not in graph.programs], list(children)):
            processes.stop([children[name] for name in group if name in children], patience_s=60)
        for number, handler in handlers.items():
            signal.signal(number, handler)
    results.finish(graph.out)
    return not interrupts


def referee_result(graph: Graph) -> dict[str, Any]:
    """Return what the referee made of a simulation that has run."""
    if not (graph.out / "result.json").exists():
        return {"success": False, "reason": f"The referee left no result. See {graph.out / 'logs'}."}
    result: dict[str, Any] = json.loads((graph.out / "result.json").read_bytes())
    return result


def _obey(order: str, names: set[str], watched: Children, start: Start) -> None:
    if order not in ("SIGKILL", RESTART):
        for name in names:
            watched[name].send_signal(signal.Signals[order])
        return
    for name in names:
        watched[name].kill()
    for name in names:
        watched.pop(name).wait()
    if order == RESTART:
        watched |= {name: start(name) for name in names}


def _wait(
    children: Children, last: str, interrupts: list[int], logs: Path, show: Callable[[str], None], start: Start
) -> None:
    started_s, deadline_s = time.monotonic(), None
    watched = {name: child for name, child in children.items() if name != last}
    while not interrupts and (not last or children[last].poll() is None):
        now_s = time.monotonic()
        show(f"Running, {now_s - started_s:.0f} s so far. Ctrl-C stops the robot and keeps the record.")
        if (logs / SIGNAL_FILE).exists():  # The referee asks for a fault.
            order, *names = json.loads((logs / SIGNAL_FILE).read_bytes())
            _obey(order, watched.keys() & names, watched, start)
            (logs / SIGNAL_FILE).unlink()
        for name in [name for name, child in watched.items() if child.poll() is not None]:
            last_words = (logs / f"{name}.log").read_text(errors="replace").strip().rpartition("\n")[2]
            console.print(f"{name} exited with status {watched.pop(name).returncode}. {last_words}")
            if name not in SPARE:
                deadline_s = deadline_s or now_s + (GRACE_S if last else 0.0)
        if deadline_s and now_s > deadline_s:
            return
        time.sleep(0.1)
