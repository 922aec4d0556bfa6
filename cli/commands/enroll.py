import shlex
from pathlib import Path
from typing import Literal

import click

from hereabouts.cli.commands._weights import weights_option


@click.command()
@click.argument("clips", type=Path)
@click.option("-o", "--output", "home", type=Path, required=True, help="The folder to write.")
@click.option("--lens", type=Path, help="A lens file, from `calibrate` or another tool.")
@click.option("--fov", type=float, help="Degrees seen across the frame, not along its diagonal.")
@weights_option
@click.option(
    "--landmarks",
    type=click.Choice(["alike", "all", "none"]),
    default="none",
    help="The places that get landmarks, for rooms that differ only in what hangs on the walls.",
)
@click.option(
    "--walks", type=Path, help="Labelled walks to try a changed home on.  [default: CLIPS/../walks]"
)
def enroll(
    clips: Path,
    home: Path,
    lens: Path | None,
    fov: float | None,
    weights: Path | None,
    landmarks: Literal["alike", "all", "none"],
    walks: Path | None,
) -> None:
    """Learn your places and objects from a folder of clips.

    CLIPS holds PLACE.mp4, or PLACE/ with several clips or photos. `elsewhere` is optional footage
    of places of no interest. Of a clip with labels beside it (NAME.mp4, NAME.csv), only the
    labelled stretches are learned, each as its place. Run it again after adding clips: only those
    are analysed.

    Objects come from CLIPS/objects.csv, which `mark` writes, and from any photos under CLIPS that
    are labelled in YOLO, Pascal VOC or COCO form. Footage in CLIPS/objects/ makes no place.
    """
    from hereabouts.export.enrol.enrol import enrol

    enrolment = enrol(clips, home, lens, fov, weights, landmarks, walks)
    for line in (*enrolment.advice, *enrolment.losses, *enrolment.checks):
        click.echo(line, err=True)
    objects = f" and the objects {', '.join(enrolment.objects)}" if enrolment.objects else ""
    click.echo(
        f"Enrolled {', '.join(enrolment.places)}{objects} in {home} "
        f"(clips analysed: {enrolment.analysed}, unchanged: {enrolment.reused}).\n"
        f"Next: hereabouts export {shlex.quote(str(home))} -o home.zip",
        err=True,
    )
