"""weed replay, weed data extract and weed field export."""

import sqlite3
from pathlib import Path
from typing import Annotated, Any

import typer

from weed_bringup.cli.common import (
    Jobs,
    Json,
    Model,
    Out,
    Overrides,
    Overwrite,
    Ray,
    Topics,
    app,
    checked_spacing,
    data,
    field,
    pairs,
    show,
)
from weed_bringup.paths import new_run_folder
from weed_core.errors import InputError

LEAST_USED_SHARE = 0.5


def _drive_summary(result: dict[str, Any]) -> list[str]:
    if not (result["rows"] and result["field_log"]):
        return []
    found = f"rows in {result['rows']['found_fraction']:.0%} of the frames"
    return [f"{result['distance_m']:.1f} m, {found}, {result['field_log']['weeds']} weeds"]


def _summary(result: dict[str, Any]) -> list[str]:
    counts = [f"{count:9} {topic}" for topic, count in result["messages"].items() if not result["frames"]]
    scores = [
        f"{model['model']}: miou {model['miou']:.4f}" for model in result["models"] if model.get("miou") is not None
    ]
    return [
        *counts,
        f"{result['recording']}: {result['frames']} frames",
        *scores,
        *_drive_summary(result),
        *result["notes"],
        *result["failures"],
    ]


@app.command()
def replay(
    bags: Annotated[list[Path], typer.Argument(help="Bags, videos, or folders of photos.")],
    out: Annotated[Path | None, typer.Option(help="The folder for the results.  [default: a new one in runs/]")] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", help="Repeat to compare.  [default: the bag's, or field]")
    ] = None,
    baseline: Annotated[Path | None, typer.Option(help="An earlier replay's folder, to compare with.")] = None,
    require: Annotated[list[str] | None, typer.Option(help="A condition such as 'miou>=0.8'. Repeatable.")] = None,
    goal: Annotated[tuple[float, float] | None, typer.Option(metavar="X Y", help="In the odometry frame.")] = None,
    camera: Annotated[Path | None, typer.Option(help="A camera file, in place of camera_info.")] = None,
    robot: Annotated[str, typer.Option(help="A robot file, in place of the settings in the bag.")] = "",
    row_spacing: Annotated[
        float | None,
        typer.Option(metavar="METRES", help="Between crop rows. With it, a video needs no calibration or odometry."),
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="A folder of masks, named after the frames.")] = None,
    topics: Topics = None,
    overrides: Overrides = None,
    mp4: Annotated[bool, typer.Option("--mp4", help="Also write a video.")] = False,
    mcap: Annotated[bool, typer.Option("--mcap", help="Also write a bag for Foxglove and RViz.")] = False,
    jobs: Jobs = 1,
    ray: Ray = "",
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Run a recording through the robot's stages, and write a report. This needs no ROS.

    Example: weed replay runs/rows-0/bag --model field --model mine.onnx
    """
    from weed_bringup.playback import replay_settings
    from weed_eval.replay.requirements import Requirement
    from weed_eval.replay.run import Options, replay_all

    requirements = [Requirement(text) for text in require or []]
    settings = replay_settings(robot, overrides or []) | ({"camera.file": str(camera)} if camera else {})
    spacing_m = 0.0 if row_spacing is None else checked_spacing(row_spacing)
    if spacing_m:
        settings["coverage.row_spacing_m"] = spacing_m
    options = Options(
        models or (), settings, pairs(topics), goal, truth, baseline, mp4, mcap, overwrite, row_spacing_m=spacing_m
    )
    if goal and not all(abs(value) < 1e9 for value in goal):
        raise InputError("--goal takes two finite numbers, in metres.")
    if len(bags) == 1 and not bags[0].exists():  # Before a folder is made for its results.
        raise InputError(f"{bags[0]} does not exist.")
    out = out or new_run_folder("replay")
    results = replay_all(bags, out, options, jobs, ray)
    lines = []
    for result in results:
        if "error" not in result:
            result["failures"] = [failure for each in requirements if (failure := each.failure(result))]
            if result["used_fraction"] is not None and result["used_fraction"] < LEAST_USED_SHARE:
                result["failures"].append(f"Only {result['used_fraction']:.0%} of the frames could be used.")
        lines += (
            [result["error"]]
            if "error" in result
            else [*_summary(result), f"Report: {Path(result['out'], 'report.html')}"]
        )
    show(as_json, results[0] if len(bags) == 1 else {"results": results}, "\n".join(lines))
    raise typer.Exit(max(2 if "error" in result else int(bool(result["failures"])) for result in results))


@data.command()
def extract(
    bag: Annotated[Path, typer.Argument(help="A bag, a video, or a folder of photos.")],
    out: Out,
    count: Annotated[int, typer.Option(min=1, max=10_000, help="How many frames to take.")] = 30,
    model: Model = "field",
    topics: Topics = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Take the most uncertain and varied frames, model-labelled, for CVAT and `weed train finetune`.

    Example: weed data extract drive.mcap --out to-label
    """
    from weed_eval.replay.extract import extract as extract_frames

    names = extract_frames(bag, out, model, count, pairs(topics), overwrite)
    show(
        as_json,
        {"frames": names, "out": str(out)},
        f"Wrote {len(names)} model-labelled frames to {out}. Correct them before training.",
    )


@field.command()
def export(
    log: Annotated[Path, typer.Argument(help="A field log.")],
    out: Out,
    job: Annotated[int | None, typer.Option(min=1, help="Which of its jobs. By default, the newest.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Write a job's spray record, its maps as shapefiles, ISOXML, GeoJSON and CSV, and a report.

    Example: weed field export runs/field-0/field.db --out map
    """
    from weed_eval.reports.job.export import export as export_log

    try:
        result = export_log(log, out, overwrite, job)
    except sqlite3.Error as error:
        raise InputError(f"The field log {log} is damaged: {error}.") from error
    found = f"Job {result['job']} of {result['jobs']}: {result['weeds']} weeds, in {result['frame']}."
    show(as_json, result, f"{found}\nRecord: {out / 'record.html'}\nReport: {out / 'report.html'}")
