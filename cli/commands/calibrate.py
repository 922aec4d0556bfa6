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
    from hereabouts.models.files import check_writable

    picture = output.with_suffix(".report.png")
    files.form_for(output)
    check_writable(output)
    check_writable(picture)
    calibration = calibrate.calibrate(photos_or_video, board)
    files.write_lens(calibration.fit.lens, output)
    report.draw(calibration, picture)
    click.echo("\n".join(report.summary(calibration)))
    click.echo(f"Wrote {output} and {picture}.")
