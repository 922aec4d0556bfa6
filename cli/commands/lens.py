from pathlib import Path
from typing import Literal

import click

from hereabouts.cli.commands._pair import pair


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write the lens here."
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["hereabouts", "opencv", "ros"], case_sensitive=False),
    help="By default hereabouts for .json, and opencv for .yaml and .xml.",
)
@click.option("--size", callback=pair, metavar="640x480", help="Rescale to frames of this size.")
def lens(
    file: Path,
    output: Path | None,
    form: Literal["hereabouts", "opencv", "ros"] | None,
    size: tuple[int, int] | None,
) -> None:
    """Check a lens file, or convert it.

    Reads the files of OpenCV, ROS, Kalibr, Gyroflow and py-OCamCalib.
    """
    from hereabouts.calibration.files import read_lens, write_lens
    from hereabouts.device.outputs import check_outputs

    if form and not output:
        raise click.UsageError("--format needs -o.")
    check_outputs([output], [file])
    found = read_lens(file, size)
    click.echo(f"{found.describe()}.")
    if output:
        write_lens(found, output, form)
        click.echo(f"Wrote {output}.")
