"""Many simulations, side by side, into one table. A sweep that was interrupted goes on where it stopped."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from weed_bringup.runner import referee_result, run_graph
from weed_bringup.simulation import check_mission, load_mission, prepare_simulation
from weed_core import config
from weed_core.errors import InputError
from weed_core.files import write_json
from weed_core.results import Results, finish, reopen
from weed_eval.jobs import run_jobs
from weed_eval.reports.pages import write_page
from weed_sim.world import make_layout

OUTPUTS = ("sweep.json", "result.json", "report.html", "runs")
MAX_RUNS = 100_000
MEASURES = (
    "score", "collisions", "crop_contacts", "min_person_gap_m", "mean_speed_mps", "steering_step_p99_rad", "miou",
    "cross_track_rms_m", "weeds_treated_fraction", "crop_sprayed_fraction", "ground_sprayed_fraction", "stop_delay_s",
    "hectares_per_h",
)  # fmt: skip
_UNFINISHED = ("interrupted", "The referee left no result")


def parse_seeds(text: str) -> list[int]:
    """Read `0-99` or `1,5,10-12`."""
    seeds: dict[int, None] = {}
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span or span.stop - span.start + len(seeds) > MAX_RUNS:
            raise InputError(f"--seeds {text}: write up to {MAX_RUNS:,} seeds, as in 0-99 or 1,5,10-12.")
        seeds |= dict.fromkeys(span)
    return list(seeds)


def _finished(folder: Path) -> dict[str, Any] | None:
    path = folder / "result.json"
    result = json.loads(path.read_bytes()) if path.exists() else None
    return None if not result or result["reason"].startswith(_UNFINISHED) else result


def _run(scenario: str, overrides: Sequence[str], folder: Path, realtime: bool) -> dict[str, Any]:
    if not (result := _finished(folder)):
        graph = prepare_simulation(scenario, None, overrides, folder, realtime=realtime, overwrite=True, report=False)
        whole, result = run_graph(graph, quiet=True), referee_result(graph)
        if not whole or result["reason"] == "interrupted":
            raise KeyboardInterrupt
    for bulky in ("bag", "world") * result["success"]:
        shutil.rmtree(folder / bulky, ignore_errors=True)
    return result


def summarise(results: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Give 95% intervals: Wilson's for the share of successes, and Student's for each mean."""
    successes = sum(result["success"] for result in results)
    low, high = stats.binomtest(successes, len(results)).proportion_ci(method="wilson")
    table = {
        "success": {"mean": successes / len(results), "low": float(low), "high": float(high), "runs": len(results)}
    }
    for measure in MEASURES:
        if values := [result[measure] for result in results if result.get(measure) is not None]:
            half = float(stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)) if len(values) > 1 else None
            mean = float(np.mean(values))
            interval = {"low": None, "high": None} if half is None else {"low": mean - half, "high": mean + half}
            table[measure] = {"mean": mean, **interval, "runs": len(values), "least": min(values), "most": max(values)}
    return table


def sweep(
    scenario: str,
    seeds: Sequence[int],
    overrides: Sequence[str],
    out: Path,
    *,
    jobs: int,
    ray: str,
    realtime: bool,
    overwrite: bool,
) -> dict[str, Any]:
    """Run each seed with each combination of `KEY=a,b,c`. Only the runs that fail keep their bags."""
    combinations, swept = config.parse_sweep(overrides)
    if len(combinations) * len(seeds) > MAX_RUNS:
        raise InputError(f"That is more than the limit of {MAX_RUNS:,} runs.")
    settings = [[f"{key}={json.dumps(value)}" for key, value in each.items()] for each in combinations]
    missions = [load_mission(scenario, max(seeds), each) for each in settings]
    for mission in missions:
        check_mission(mission)
        make_layout(mission)
    first_missions = (load_mission(scenario, 0, each) for each in settings)  # More seeds may be added later.
    asked = [realtime, *(mission.model_dump(mode="json", exclude={"seed"}) for mission in first_missions)]
    record = out / "sweep.json"
    if overwrite or not record.exists() or json.loads(record.read_bytes()) != asked:
        Results(out, OUTPUTS, overwrite).begin()
        write_json(record, asked)
    else:
        reopen(out, OUTPUTS)
    runs = [
        {
            "folder": f"runs/{f'{index + 1}-' * bool(swept)}seed-{seed}",
            "settings": {key: each[key] for key in swept},
            "set": [*settings[index], f"seed={seed}"],
        }
        for index, each in enumerate(combinations)
        for seed in seeds
    ]
    located = str(Path(scenario).resolve()) if Path(scenario).is_file() else scenario
    arguments = [(located, run.pop("set"), (out / str(run["folder"])).resolve(), realtime) for run in runs]
    rows: list[dict[str, Any]] = []
    for run, result in zip(runs, run_jobs(_run, arguments, jobs, ray, "Simulating"), strict=True):
        share = (
            {"weeds_treated_fraction": result["weeds_treated"] / result["weeds_total"]}
            if result.get("weeds_total")
            else {}
        )
        rows.append(run | result | share)
    summary = {
        "scenario": Path(scenario).stem,
        "success": all(row["success"] for row in rows),
        "table": summarise(rows),
        "runs": rows,
    }
    write_json(out / "result.json", summary)
    measures = [name for name in summary["table"] if name != "success"]  # type: ignore[attr-defined]
    write_page(
        out / "report.html", Path(__file__).parent / "templates" / "sweep.html.jinja", **summary, measures=measures
    )
    finish(out)
    return summary
