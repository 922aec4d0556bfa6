from pathlib import Path

import click

from hereabouts.cli.commands._pair import pair


@click.command()
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .pdf or .png file.",
)
@click.option(
    "--board", "corners", callback=pair, default="9x6", show_default=True, help="Inner corners."
)
@click.option("--charuco", is_flag=True, help="Add markers (OpenCV's DICT_4X4_1000).")
def board(output: Path, corners: tuple[int, int], charuco: bool) -> None:
    """Make a calibration board to print."""
    from hereabouts.calibration.board import write_board

    write_board(output, corners, charuco)
    click.echo(f"Wrote {output}. Print it at any size and fix it to something flat.")
