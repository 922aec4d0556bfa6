from pathlib import Path

import click

from hereabouts.cli.commands._pair import pair


@click.command()
@click.argument("photos_or_video", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The lens file, such as lens.json. Its report goes beside it, as lens.report.png.",
)
@click.option(
    "--board",
    callback=pair,
    metavar="9x6",
    help="Inner corners, to check against what is found. Not needed.",
)
def calibrate(photos_or_video: Path, output: Path, board: tuple[int, int] | None) -> None:
    """Measure a lens from photos or a video of a board.

    Any checkerboard or ChArUco board will do, also when partly out of view.
    """
    from hereabouts.calibration import calibrate, files, report
    from hereabouts.device.outputs import check_outputs, write_outputs

    files.form_for(output)
    picture = output.with_suffix(".report.png")
    check_outputs([output, picture], [photos_or_video], unread=[output.suffix.lower()])
    calibration = calibrate.calibrate(photos_or_video, board)
    lens = files.lens_file(calibration.fit.lens, output)
    write_outputs({output: lens, picture: report.picture(calibration)})
    click.echo("\n".join(report.summary(calibration)))
    click.echo(f"Wrote {output} and {picture}.")
