from pathlib import Path

import click


@click.command()
@click.argument("bundle_file", metavar="BUNDLE", type=Path)
@click.argument("sources", metavar="VIDEO...", nargs=-1, required=True, type=Path)
@click.option(
    "-o",
    "--output",
    type=Path,
    required=True,
    help="A .csv file, or a folder for the NAME.csv of each recording.",
)
@click.option("--timeline", type=Path, help="Draw the segments in this .png, .svg or .pdf file.")
def segment(
    bundle_file: Path, sources: tuple[Path, ...], output: Path, timeline: Path | None
) -> None:
    """Cut whole recordings into visits, and add up the time in each place.

    VIDEO is a video, a folder of videos or a folder of photos. Several are worked on at once.
    """
    from hereabouts.export.evaluate.segment import segment_files, time_spent
    from hereabouts.export.labels import clock

    if timeline and timeline.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError(f"{timeline}: end the timeline's name with .png, .svg or .pdf.")
    found = segment_files(bundle_file, sources, output, timeline)
    for place, seconds in time_spent(s for segments in found.values() for s in segments):
        click.echo(f"{clock(seconds):>9}  {place or '(no answer)'}")
