"""weed calibrate and weed doctor."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from weed_bringup.cli.common import (
    ROS,
    Json,
    Overrides,
    Overwrite,
    RowSpacing,
    Topics,
    app,
    calibrate,
    check_new,
    checked_spacing,
    needs,
    pairs,
    show,
)
from weed_core.errors import InputError

Size = Annotated[str, typer.Option("--board", help="A checkerboard's inner corners, or a ChArUco board's squares.")]
Square = Annotated[float, typer.Option(help="A square's side, in metres.")]
Marker = Annotated[float, typer.Option(help="ChArUco only: a marker's side, in metres.")]
Dictionary = Annotated[str, typer.Option(help="ChArUco only: the ArUco dictionary.")]
Live = Annotated[str, typer.Option(metavar="TOPIC", help="Listen to this image topic, in place of files.")]
GridPicture = Annotated[
    Path | None, typer.Option(help="Draw a metric grid over the photo, into this file.  [default: in runs/]")
]
Seconds = Annotated[float, typer.Option(min=1, max=300, help="How long to listen.")]


@contextlib.contextmanager
def _recordings(paths: Sequence[Path], live: str, seconds: float, topics: list[str] | None) -> Iterator[list[Any]]:
    from weed_data.recording import Recording

    if bool(paths) == bool(live):
        raise InputError("Give photos, a video or a bag, or else --live TOPIC.")
    with tempfile.TemporaryDirectory() as folder:
        if live:
            with needs(ROS):
                from weed_bringup.nodes.probe import capture
            capture(live, pairs(topics).get("odom", "odom"), Path(folder), seconds)
        yield [Recording(Path(folder))] if live else [Recording(path, pairs(topics)) for path in paths]


@calibrate.command("camera")
def calibrate_camera(
    out: Annotated[Path, typer.Option(help="The camera file to write.")],
    paths: Annotated[list[Path] | None, typer.Argument(help="Photos, a video or a bag.")] = None,
    size: Size = "9x6",
    square: Square = 0.025,
    marker: Marker = 0.0,
    dictionary: Dictionary = "5X5_100",
    lens: Annotated[Literal["pinhole", "rational", "fisheye"], typer.Option(help="The lens model.")] = "pinhole",
    live: Live = "",
    seconds: Seconds = 30,
    topics: Topics = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the lens from views of a board. A picture for checking is written beside the camera file.

    Example: weed calibrate camera photos/*.jpg --board 9x6 --square 0.025 --out camera.yaml
    """
    from weed_eval.calibrate import calibrate_camera as fit
    from weed_perception.calibration.boards import Board

    board, picture = Board(size, square, marker, dictionary), out.with_name(f"{out.stem}-check.jpg")
    check_new(overwrite, [out], [picture], paths or [])
    with _recordings(paths or [], live, seconds, topics) as recordings:
        result = fit(recordings, board, lens, out, picture)
    found = f"{result['boards']} boards in {result['images']} images"
    show(
        as_json,
        result,
        f"{found}: focal length {result['focal_px'][0]:.1f} px, error {result['error_px']:.2f} px.\n"
        f"Wrote {out}. Check {picture}",
    )


@calibrate.command("ground")
def calibrate_ground(
    camera: Annotated[Path, typer.Option(help="A ROS, OpenCV or Kalibr camera file.")],
    path: Annotated[Path | None, typer.Argument(help="A photo, or a bag of a short drive past the board.")] = None,
    size: Size = "9x6",
    square: Square = 0.025,
    marker: Marker = 0.0,
    dictionary: Dictionary = "5X5_100",
    points: Annotated[
        list[str] | None,
        typer.Option(
            "--point",
            metavar="U,V,X,Y",
            help="A pixel, and its place from the base in metres. Four or more replace the board.",
        ),
    ] = None,
    picture: GridPicture = None,
    live: Live = "",
    seconds: Seconds = 15,
    topics: Topics = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the camera's pose over the ground, and print it as JSON.

    Example: weed calibrate ground floor.jpg --camera camera.yaml --board 9x6 --square 0.025
    """
    from weed_bringup.paths import new_run_folder
    from weed_core.camera_files import read_camera_file
    from weed_eval.calibrate import calibrate_ground as fit
    from weed_eval.calibrate import measured_points
    from weed_perception.calibration.boards import Board

    target, lens = (
        measured_points(points) if points else Board(size, square, marker, dictionary),
        read_camera_file(camera),
    )
    check_new(overwrite, pictures=[picture], inputs=[path, camera])
    with _recordings([path] if path else [], live, seconds, topics) as recordings:
        result = fit(recordings[0], lens, target, picture or new_run_folder("ground") / "check.jpg")
    show(True, result, "")


@calibrate.command("rows")
def calibrate_rows(
    row_spacing: RowSpacing,
    path: Annotated[Path | None, typer.Argument(help="A photo, a video or a bag that looks along rows.")] = None,
    camera: Annotated[
        Path | None, typer.Option(help="A camera file.  [default: the bag's calibration, or a phone's lens]")
    ] = None,
    leaf_height: Annotated[float, typer.Option(min=0, max=2, help="Of most of the crop's leaves, in metres.")] = 0.1,
    picture: GridPicture = None,
    live: Live = "",
    seconds: Seconds = 15,
    topics: Topics = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Find the camera's height, pitch and yaw from crop rows, and print them as JSON.

    Example: weed calibrate rows drive.mp4 --row-spacing 0.75 --camera camera.yaml
    """
    from weed_bringup.paths import new_run_folder
    from weed_core.camera_files import read_camera_file
    from weed_eval.calibrate import calibrate_rows as fit

    spacing_m = checked_spacing(row_spacing)
    lens = read_camera_file(camera) if camera else None
    check_new(overwrite, pictures=[picture], inputs=[path, camera])
    with _recordings([path] if path else [], live, seconds, topics) as recordings:
        result = fit(recordings[0], lens, spacing_m, leaf_height, picture or new_run_folder("rows") / "check.jpg")
    show(True, result, "")


@app.command()
def doctor(
    robot: Annotated[str, typer.Argument(help="The robot file.")] = "small",
    seconds: Seconds = 4,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Check a live robot, and give the fix for each finding. It only listens.

    Example: weed doctor my-robot.yaml
    """
    from weed_bringup.doctor import examine
    from weed_bringup.robot import load_robot

    settings = load_robot(robot, overrides or [])
    with needs(ROS):
        from weed_bringup.nodes.probe import listen
    findings = examine(settings, listen(settings, seconds))
    lines = [
        f"{'FAIL' if item.fix else 'ok':4}  {item.check:12} {item.found}" + (item.fix and f"\n{'':19}Fix: {item.fix}")
        for item in findings
    ]
    healthy = not any(item.fix for item in findings)
    show(as_json, {"ok": healthy, "findings": [asdict(item) for item in findings]}, "\n".join(lines))
    raise typer.Exit(0 if healthy else 1)
