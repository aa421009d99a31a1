"""weed bench."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

import typer

from weed_bringup.cli.common import Json, Model, app, needs, quiet_stdout, show, table
from weed_bringup.paths import CONFIG
from weed_core.errors import InputError

NAMES = ("segment", "papers", "plan", "chain", "node", "console", "scale", "train", "device")
PAPERS = {
    "segmentation": {"PSPNet-ResNet18": "kd-segnet", "SSWO-Net": "kdoss"},
    "tiles": {"ResNet-18": "turf", "DenseNet-121": "turf-densenet", "EfficientNet-B0": "turf-efficientnet"},
}
Result = tuple[dict[str, Any], str]


@cache
def _networks(model: str, rounds: int, papers: bool) -> Result:
    from weed_eval.bench.segment import Exporter, bench_segment
    from weed_perception import Segmenter
    from weed_training.export.peers import export_lraspp, export_student
    from weed_training.recipe import load_recipe

    peers: dict[str, Exporter] = {"LR-ASPP MobileNetV3-Large": export_lraspp}
    if papers:
        if not (students := PAPERS.get(Segmenter(model).info.task)):
            raise InputError("`papers` compares models that label pixels or tiles. `device` times any model.")
        peers = {
            name: partial(export_student, load_recipe(recipe, CONFIG / "recipes", {}))
            for name, recipe in students.items()
        }
    result = bench_segment(model, peers, rounds)
    ratios = ", and ".join(f"{ratio:.2f}× as fast as {peer}" for peer, ratio in result["speedups"].items())
    summary = f"{model} is {ratios}, each at its best, on {result['cpu']}."
    return result, f"{table(result['rows'], ('median_ms', 'network', 'runtime', 'precision'))}\n{summary}"


def _plan(paths: list[Path], rounds: int) -> Result:
    from weed_eval.bench.plan import bench_plan

    result = bench_plan(paths, rounds)
    rows = table(result["rows"], ("map", "size", "ours_ms", "pyastar2d_ms", "speedup"))
    return result, f"{rows}\nGeometric mean: {result['speedup']:.2f}× as fast as pyastar2d."


def _chain(paths: list[Path], model: str, rounds: int) -> Result:
    from weed_bringup.playback import bench_chain

    result = bench_chain(paths[0] if paths else None, model)
    result["lraspp_ms"] = min(
        row["median_ms"] for row in _networks(model, rounds, False)[0]["rows"] if row["network"] != model
    )
    rows = table([{"node": name, "cpu_ms": value} for name, value in result["cpu_ms"].items()], ("node", "cpu_ms"))
    return result, (
        f"{rows}\nFrom mask to command: {result['after_mask_ms']:.1f} ms of CPU a frame. "
        f"LR-ASPP alone: {result['lraspp_ms']:.1f} ms.\n"
        f"Camera to command: {result['latency_p50_ms']:.1f} ms at p50, {result['latency_p99_ms']:.1f} ms at p99.\n"
        f"{result['answered']} of {result['frames']} frames answered, at {result['frames_per_s']:.0f} a second."
    )


def _tabled(measure: Callable[..., list[dict[str, Any]]], *arguments: Any) -> Result:
    rows = measure(*arguments)
    return {"rows": rows}, table(rows, list(dict.fromkeys(column for row in rows for column in row)))


def _node(model: str, rounds: int) -> Result:
    from weed_bringup.nodes.bench import bench_node

    return _tabled(bench_node, model, rounds)


def _console(model: str, rounds: int) -> Result:
    from weed_bringup.nodes.console_bench import bench_console

    return _tabled(bench_console, model, rounds)


def _record_people_seen(model: str, result: dict[str, dict[str, Any]]) -> None:
    from weed_eval.bench.real.people import describe_coco_test
    from weed_perception import Segmenter

    if "people_seen" not in result.get("coco", {}):
        raise InputError("--record needs COCO's folder, with people in its test photos.")
    with needs("the `train` extra"):
        from weed_training.export.metadata import rewrite_info
    segmenter = Segmenter(model)
    evidence = {"people_seen": result["coco"]["people_seen"], "people_test": describe_coco_test(result["coco"])}
    rewrite_info(segmenter.path, segmenter.info.model_copy(update=evidence))


def _real(folders: list[Path], model: str, development: bool, record: bool) -> Result:
    from weed_eval.bench.real import bench_real

    result = bench_real(folders, model, development)
    if record:
        _record_people_seen(model, result)
    rows = [
        {"data": name, "figure": figure, "value": value}
        for name, figures in result.items()
        for figure, value in figures.items()
    ]
    return result, table(rows, ("data", "figure", "value"))


@app.command()
def bench(
    name: Annotated[str, typer.Argument(help=f"One of {', '.join(NAMES)}, all of those, or real.")] = "segment",
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Maps for `plan`, a bag for `chain`, or data sets for `real`.  [default: generated]"),
    ] = None,
    model: Model = "field",
    rounds: Annotated[int, typer.Option(min=1, max=10_000, help="Turns of 10 frames, or queries on each map.")] = 20,
    development: Annotated[
        bool, typer.Option("--development", help="`real`: score the scenes that are for tuning, not the test scenes.")
    ] = False,
    record: Annotated[
        bool, typer.Option("--record", help="`real`: write the share of COCO's people seen into the model's file.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Time this stack. `segment`, `papers`, `plan` and `chain` run beside peers. `node`, `scale` and `train` go from
    small inputs to large, `console` times the stop button, and `device` covers each provider.
    `real` scores a model on CRBD, COCO and CamVid.

    Example: weed bench plan
    """
    from weed_bringup.scaling import bench_scale, bench_train
    from weed_eval.bench.device import bench_device

    if name == "real":
        show(as_json, *_real(paths or [], model, development, record))
        return
    if name not in (*NAMES, "all"):
        raise InputError(f"No benchmark {name}: there are {', '.join(NAMES)}, all and real.")
    if paths and name not in ("plan", "chain"):
        raise InputError("Only `plan`, `chain` and `real` take files.")
    runs = {
        "segment": partial(_networks, model, rounds, False),
        "papers": partial(_networks, model, rounds, True),
        "plan": partial(_plan, paths or [], rounds),
        "chain": partial(_chain, paths or [], model, rounds),
        "node": partial(_node, model, rounds),
        "console": partial(_console, model, rounds),
        "scale": partial(_tabled, bench_scale, model),
        "train": partial(_tabled, bench_train),
        "device": partial(_tabled, bench_device, model, rounds),
    }
    with needs("the `bench` extra, and ROS for `chain`, `node` and `console`"), quiet_stdout():
        results = {each: runs[each]() for each in (NAMES if name == "all" else [name])}
    document = {each: result for each, (result, _) in results.items()}
    show(as_json, document.get(name, document), "\n\n".join(text for _, text in results.values()))
