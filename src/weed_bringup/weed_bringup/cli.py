"""The `weed` command. Each subcommand imports what it needs when it runs, which keeps start-up short."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from weed_bringup.paths import CONFIG
from weed_core.errors import InputError

_STYLE: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}
app = typer.Typer(
    help="Camera-only weeding and navigation for ROS 2.\n\nExample: weed sim rows", add_completion=False, **_STYLE
)
data = typer.Typer(help="Make training data.\n\nExample: weed data render rows --out frames", **_STYLE)
app.add_typer(data, name="data")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the results of an earlier run.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Scenario = Annotated[str, typer.Argument(help="rows, hall, hall-crossing, or a YAML file.")]
Seed = Annotated[int | None, typer.Option(help="Decides the world.  [default: 0]")]
Out = Annotated[Path, typer.Option(help="The folder for the results.")]
Model = Annotated[str, typer.Option(help="field, hall, or an ONNX file.")]


def _show(as_json: bool, document: Any, text: str) -> None:
    typer.echo(json.dumps(document, indent=2) if as_json else text)


@contextlib.contextmanager
def _needs(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed. This command needs {what}.") from error


def _scores_text(scores: dict[str, Any]) -> str:
    overall = [
        f"{key} {scores[key]:.4f}"
        for key in ("miou", "weighted_iou", "plant_iou", "accuracy")
        if scores[key] is not None
    ]
    return f"{', '.join(overall)}; IoU of " + ", ".join(f"{name} {iou:.4f}" for name, iou in scores["iou"].items())


@app.command()
def sim(
    scenario: Scenario,
    seed: Seed = None,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="The folder for the results.  [default: a new one in runs/]")] = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="Run free instead of in lock-step.")] = False,
    gui: Annotated[bool, typer.Option("--gui", help="Show Gazebo.")] = False,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Drive a mission in Gazebo.

    Example: weed sim hall --seed 3 --set people=4
    """
    from weed_bringup.graph import prepare_simulation
    from weed_bringup.runner import run_simulation

    simulation = prepare_simulation(
        scenario, seed, overrides or [], out, realtime=realtime, gui=gui, overwrite=overwrite
    )
    result, report = run_simulation(simulation), simulation.out / "report.html"
    verdict = f"{'Success' if result['success'] else 'Failure'}: {result['reason']}"
    _show(as_json, result | {"out": str(simulation.out)}, verdict + (f"\nReport: {report}" if report.exists() else ""))
    raise typer.Exit(0 if result["success"] else 1)


@app.command()
def segment(
    paths: Annotated[list[Path], typer.Argument(help="Images, videos, and folders of them.")],
    out: Out,
    model: Model = "field",
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a class mask and an overlay for each image or video frame.

    Example: weed segment photos/ drive.mp4 --out results
    """
    from weed_core.console import console
    from weed_perception.batch import segment_files

    done, errors = segment_files(paths, out, model, overwrite)
    for error in errors:
        console.print(error)
    _show(
        as_json,
        {"images": done, "errors": errors, "out": str(out)},
        f"Segmented {done} image{'s' * (done != 1)} into {out}",
    )
    raise typer.Exit(2 if errors else 0)


@app.command()
def evaluate(
    model: Annotated[str, typer.Argument(help="field, hall, or an ONNX file.")],
    folder: Annotated[Path, typer.Option("--data", help="A folder with images/ and labels/.")],
    listing: Annotated[
        Path | None, typer.Option("--list", help="A file naming the images to use.  [default: all]")
    ] = None,
    as_json: Json = False,
) -> None:
    """Score a model on labelled images.

    Example: weed evaluate field --data peanut --list peanut/test.txt
    """
    from rich.progress import track

    from weed_core.console import console
    from weed_eval.dataset import Dataset
    from weed_eval.evaluate import evaluate as score
    from weed_perception import Segmenter

    segmenter, dataset = Segmenter(model), Dataset(folder)
    scores = score(segmenter, dataset, track(dataset.samples(listing), "Scoring", console=console, transient=True))
    _show(as_json, scores, f"{scores['images']} images: {_scores_text(scores)}")


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="A name from `weed recipes`, or a YAML file.")],
    folders: Annotated[list[Path], typer.Option("--data", help="A data set with train.txt and val.txt. Repeatable.")],
    out: Out,
    overrides: Overrides = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Train a teacher, distil it into a student, and export that. Repeat the command to resume.

    Example: weed train field --data peanut --data frames/field --out runs/field
    """
    from weed_core import config
    from weed_core.files import named_file
    from weed_training.recipe import Recipe

    settings = config.load(Recipe, named_file(recipe, CONFIG / "recipes", ".yaml", "recipe"), overrides or [])
    with _needs("the `train` extra"):
        from weed_training.pipeline import Run

    result = Run(settings, folders, out, overwrite).train()
    lines = [
        f"{name} on {folder}: {_scores_text(scores)}"
        for name, network in result["networks"].items()
        for folder, scores in network["validation"].items()
    ]
    _show(as_json, result, "\n".join([*lines, f"Model: {out / 'model.onnx'}", f"Report: {out / 'report.html'}"]))


@app.command()
def recipes(as_json: Json = False) -> None:
    """List the training recipes, as JSON.

    Example: weed recipes
    """
    from weed_core import config
    from weed_training.recipe import Recipe

    paths = sorted((CONFIG / "recipes").glob("*.yaml"))
    _show(True, [{"name": path.stem, "task": config.load(Recipe, path).task} for path in paths], "")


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
    from weed_bringup.graph import load_mission

    mission = load_mission(scenario, seed, overrides or [])
    with _needs("Gazebo's Python bindings, which ./weed installs"):
        from weed_sim.render import render as render_frames

    counts = render_frames(mission, frames, weedier, out, overwrite)
    _show(
        as_json,
        counts | {"out": str(out)},
        f"Rendered {counts['train']} training and {counts['val']} validation frames into {out}",
    )


@app.command()
def bench(
    name: Annotated[str, typer.Argument(help="The benchmark: segment.")] = "segment",
    model: Model = "field",
    rounds: Annotated[
        int, typer.Option(min=1, max=10_000, help="Turns that each contender takes, of 10 frames each.")
    ] = 20,
    as_json: Json = False,
) -> None:
    """Time a model against its peers, side by side on one thread.

    Example: weed bench segment
    """
    if name != "segment":
        raise InputError(f"No benchmark {name}: the only one is segment.")
    with _needs("the `bench` extra"):
        from weed_eval.bench_segment import bench_segment
        from weed_training.peers import export_lraspp

        result = bench_segment(model, {"LR-ASPP MobileNetV3-Large": export_lraspp}, rounds)
    lines = [
        f"{row['median_ms']:8.2f} ms  {row['network']}, {row['runtime']} {row['precision']}" for row in result["rows"]
    ]
    summary = f"{model} is {result['speedup']:.2f}× as fast as the fastest peer, on {result['cpu']}."
    _show(as_json, result, "\n".join([*lines, summary]))


def main() -> None:
    # Our own messages name the file; the decoders' would only add noise.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    try:
        app(prog_name="weed")
    except (InputError, OSError) as error:
        print(f"weed: {error}", file=sys.stderr)
        sys.exit(2)
