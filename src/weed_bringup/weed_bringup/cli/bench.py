"""weed bench."""

from typing import Annotated

import typer

from weed_bringup.cli.common import Json, Model, app, needs, show
from weed_core.errors import InputError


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
    with needs("the `bench` extra"):
        from weed_eval.bench_segment import bench_segment
        from weed_training.peers import export_lraspp

        result = bench_segment(model, {"LR-ASPP MobileNetV3-Large": export_lraspp}, rounds)
    lines = [
        f"{row['median_ms']:8.2f} ms  {row['network']}, {row['runtime']} {row['precision']}" for row in result["rows"]
    ]
    summary = f"{model} is {result['speedup']:.2f}× as fast as the fastest peer, on {result['cpu']}."
    show(as_json, result, "\n".join([*lines, summary]))


