"""weed sim and weed data render."""

from pathlib import Path
from typing import Annotated

import typer

from weed_bringup.cli.common import Jobs, Json, Out, Overrides, Overwrite, Ray, app, data, invite, needs, show, table
from weed_core.errors import InputError

Scenario = Annotated[
    str, typer.Argument(help="field, any-field, hoe, rows, hall, hall-crossing, barn, turf, or a YAML file.")
]
Seed = Annotated[int | None, typer.Option(help="Decides the world.  [default: 0]")]


@app.command()
def sim(
    scenario: Scenario,
    seed: Seed = None,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the results.  [default: a new one in runs/]")] = None,
    robot: Annotated[str, typer.Option(help="A robot file, whose body, tools and camera it takes.")] = "",
    realtime: Annotated[bool, typer.Option("--realtime", help="Run free instead of in lock-step.")] = False,
    gui: Annotated[bool, typer.Option("--gui", help="Show Gazebo.")] = False,
    console: Annotated[bool, typer.Option("--console", help="Keep to real time, and wait for an operator.")] = False,
    fault: Annotated[str, typer.Option(help="Let something go wrong, such as camera-loss or kill-planner.")] = "",
    seeds: Annotated[str, typer.Option(help="Run many, as in 0-99, into one table. Repeat to resume.")] = "",
    jobs: Jobs = 1,
    ray: Ray = "",
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Drive a mission in Gazebo, or many. In a sweep, `--set KEY=a,b,c` runs each value.

    Example: weed sim hall --seed 3 --set people=4
    """
    from weed_bringup.runner import referee_result, run_graph
    from weed_bringup.simulation import prepare_simulation, robot_overrides

    overrides = [*(robot_overrides(robot) if robot else []), *(overrides or [])]
    if fault:
        overrides.append(f"fault={fault}")
    if seeds:
        from weed_bringup.sweep import parse_seeds, sweep

        if gui or console or seed is not None:
            raise InputError("--seeds goes with none of --seed, --gui and --console.")
        out = out or Path("runs", f"{Path(scenario).stem}-sweep")
        summary = sweep(
            scenario, parse_seeds(seeds), overrides, out, jobs=jobs, ray=ray, realtime=realtime, overwrite=overwrite
        )
        rows = [{"measure": name, **row} for name, row in summary["table"].items()]
        failed = [
            f"Failed: {out / run['folder'] / 'report.html'}: {run['reason']}"
            for run in summary["runs"]
            if not run["success"]
        ]
        text = table(rows, ("measure", "mean", "low", "high", "least", "most", "runs"))
        show(as_json, summary | {"out": str(out)}, "\n".join([text, *failed, f"Report: {out / 'report.html'}"]))
        raise typer.Exit(1 if failed else 0)
    simulation = prepare_simulation(
        scenario, seed, overrides, out, realtime=realtime, gui=gui, console=console, overwrite=overwrite
    )
    invite(as_json, simulation.invitation)
    run_graph(simulation)
    result, report = referee_result(simulation), simulation.out / "report.html"
    verdict = f"{'Success' if result['success'] else 'Failure'}: {result['reason']}"
    show(as_json, result | {"out": str(simulation.out)}, verdict + (f"\nReport: {report}" if report.exists() else ""))
    raise typer.Exit(0 if result["success"] else 1)


@data.command()
def render(
    scenario: Scenario,
    out: Out,
    frames: Annotated[int, typer.Option(min=2, max=1_000_000, help="How many frames to make.")] = 1800,
    weedier: Annotated[float, typer.Option(min=1, max=20, help="Vary the weed density up to this factor.")] = 1,
    seed: Seed = None,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Render labelled frames over random light, ground, plants, people and camera pose.

    Example: weed data render rows --frames 1800 --out frames/field
    """
    from weed_bringup.simulation import load_mission

    mission = load_mission(scenario, seed, overrides or [])
    with needs("Gazebo's Python bindings, which ./weed installs"):
        from weed_sim.gazebo.render import render as render_frames

    counts = render_frames(mission, frames, weedier, out, overwrite)
    show(
        as_json,
        counts | {"out": str(out)},
        f"Rendered {counts['train']} training and {counts['val']} validation frames into {out}",
    )
