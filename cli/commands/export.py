from pathlib import Path
from typing import Any, Literal

import click

from hereabouts.cli.commands._numbers import NumberRange


@click.command()
@click.argument("home", type=Path)
@click.option("-o", "--output", type=Path, required=True, help="The bundle to write.")
@click.option(
    "--format", "runtime", type=click.Choice(["onnx", "tflite"]), default="onnx", show_default=True
)
@click.option(
    "--detector", type=Path, help="A YOLO, SSD or DETR file (ONNX or TFLite), beside any marks."
)
@click.option("--detector-names", "names", type=Path, help="Its classes, one a line or as YAML.")
@click.option("--detect", "wanted", multiple=True, help="Keep only this class; may be repeated.")
@click.option(
    "--detector-pixels",
    "pixels",
    type=click.Choice(["0..1", "-1..1", "0..255", "imagenet"]),
    help="The pixel values it takes, if not its family's usual ones.",
)
@click.option(
    "--detector-every",
    "every_s",
    type=NumberRange(0, 3600),
    help="The least seconds between its runs.  [default: 0.5]",
)
@click.option(
    "--detector-score",
    "min_score",
    type=NumberRange(0, 1),
    help="The least score that counts.  [default: 0.5; DETR 0.7]",
)
@click.option("--predictor", type=Path, help="A file from `train-predictor`.")
def export(
    home: Path,
    output: Path,
    runtime: Literal["onnx", "tflite"],
    detector: Path | None,
    predictor: Path | None,
    **detector_options: Any,
) -> None:
    """Write an enrolled home as one int8 bundle for the device."""
    from hereabouts.export.bundles.export import export_bundle
    from hereabouts.export.objects.pack import DetectorChoice

    given = {key: value for key, value in detector_options.items() if value not in (None, ())}
    if given and not detector:
        raise click.UsageError("The options for a detector need --detector FILE.")
    choice = DetectorChoice(detector, **given) if detector else None
    exported = export_bundle(home, output, runtime, choice, predictor)
    click.echo(
        f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB). In int8 it answers as in float "
        f"on {exported.agreement:.0%} of the enrolment frames.",
        err=True,
    )
    if exported.previous:
        click.echo(f"The one before is kept as {exported.previous}.", err=True)
