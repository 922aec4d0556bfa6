from pathlib import Path
from typing import Literal

import click


@click.command()
@click.argument("home", type=Path)
@click.option("-o", "--output", type=Path, required=True, help="The bundle to write.")
@click.option(
    "--format", "runtime", type=click.Choice(["onnx", "tflite"]), default="onnx", show_default=True
)
def export(home: Path, output: Path, runtime: Literal["onnx", "tflite"]) -> None:
    """Write an enrolled home as one int8 bundle for the device."""
    from hereabouts.export.bundles.export import export_bundle

    exported = export_bundle(home, output, runtime)
    click.echo(
        f"Wrote {output} ({output.stat().st_size / 1e6:.1f} MB). In int8 it answers as in float "
        f"on {exported.agreement:.0%} of the enrolment frames.",
        err=True,
    )
    if exported.previous:
        click.echo(f"The one before is kept as {exported.previous}.", err=True)
