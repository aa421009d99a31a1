"""What the subcommands share."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from weed_core.errors import InputError

ROS = "a sourced ROS workspace, as ./weed gives"
ROW_SPACINGS_M = 0.2, 2.0
_STYLE: dict[str, Any] = {"no_args_is_help": True, "rich_markup_mode": None, "pretty_exceptions_enable": False}
app = typer.Typer(
    help="Camera-only weeding and navigation for ROS 2.\n\nExample: weed sim field", add_completion=False, **_STYLE
)
data = typer.Typer(help="Make training data.\n\nExample: weed data render rows --out frames", **_STYLE)
field = typer.Typer(help="Use a field log.\n\nExample: weed field export field.db --out map", **_STYLE)
calibrate = typer.Typer(
    help="Calibrate the camera.\n\nExample: weed calibrate camera *.jpg --out camera.yaml", **_STYLE
)
for name, group in {"data": data, "field": field, "calibrate": calibrate}.items():
    app.add_typer(group, name=name)

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the results of an earlier run.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
]
Jobs = Annotated[int, typer.Option(min=1, max=10_000, help="How many to run side by side.")]
Ray = Annotated[str, typer.Option(metavar="ADDRESS", help="Run them on this Ray cluster, which shares our files.")]
Out = Annotated[Path, typer.Option(help="The folder for the results.")]
Model = Annotated[str, typer.Option(help="field, hall, turf, or an ONNX file.")]
RowSpacing = Annotated[float, typer.Option(metavar="METRES", help="The distance between crop rows.")]
Topics = Annotated[
    list[str] | None,
    typer.Option("--topic", metavar="ROLE=TOPIC", help="Choose a bag's topic, as in image=/left/image."),
]


def pairs(texts: Sequence[str] | None) -> dict[str, str]:
    """A topic with no role is the camera's."""
    return {role or "image": topic for role, _, topic in (text.rpartition("=") for text in texts or [])}


def checked_spacing(spacing_m: float) -> float:
    if not ROW_SPACINGS_M[0] <= spacing_m <= ROW_SPACINGS_M[1]:
        raise InputError(f"--row-spacing is in metres, from {ROW_SPACINGS_M[0]} to {ROW_SPACINGS_M[1]}, as in 0.75.")
    return spacing_m


def check_new(
    overwrite: bool,
    files: Sequence[Path] = (),
    pictures: Sequence[Path | None] = (),
    inputs: Sequence[Path | None] = (),
) -> None:
    """Refuse, before the work, output files that could not or must not be written."""
    for path in filter(None, [*files, *pictures]):
        if path in pictures and path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
            raise InputError(f"{path} must end in .png or .jpg.")
        if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{path} is also an input. Choose another name.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or add --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)


def show(as_json: bool, document: Any, text: str) -> None:
    typer.echo(json.dumps(document, indent=2) if as_json else text)


def invite(as_json: bool, invitation: str) -> None:
    if invitation:
        typer.echo(invitation, err=as_json)


@contextlib.contextmanager
def quiet_stdout() -> Iterator[None]:
    """Send what libraries and child processes print to standard error."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


@contextlib.contextmanager
def needs(what: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"{error.name} is not installed. This command needs {what}.") from error


def table(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    """Lay rows out as text, without the columns that are empty."""

    def text(value: Any) -> str:
        return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)

    filled = [[name, *cells] for name in columns if any(cells := [text(row.get(name)) for row in rows])]
    padded = ([cell.ljust(max(map(len, column))) for cell in column] for column in filled)
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))
