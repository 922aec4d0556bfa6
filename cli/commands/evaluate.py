from pathlib import Path

import click

from hereabouts.cli.commands._numbers import NumberRange


@click.command()
@click.argument("bundle_file", metavar="BUNDLE", type=Path)
@click.argument("folder", metavar="WALKS", type=Path)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--report", type=Path, help="Write an HTML page, with frames of the worst mistakes.")
@click.option("--clips", type=Path, help="The enrolment clips, for the report, if not found.")
@click.option("--fps", type=NumberRange(0.1, 240), default=10, show_default=True)
def evaluate(
    bundle_file: Path,
    folder: Path,
    as_json: bool,
    report: Path | None,
    clips: Path | None,
    fps: float,
) -> None:
    """Score a bundle's live answers on labelled walks.

    WALKS holds NAME.mp4 with NAME.csv, whose columns are start,end,place.
    """
    import json

    from hereabouts.device.outputs import check_outputs
    from hereabouts.export.clips import find_clips
    from hereabouts.export.evaluate.scores import confusion, score
    from hereabouts.export.evaluate.summary import figure_rows, what_to_record
    from hereabouts.export.evaluate.walks import play_walks
    from hereabouts.models.bundle import read_bundle

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"{report}: the report is a web page. End its name with .html.")
    check_outputs([report], [bundle_file, folder, clips], unread=(".html", ".htm"))
    bundle = read_bundle(bundle_file)
    given = find_clips(clips) if clips else None
    walks = play_walks(bundle, folder, fps)
    figures = score(walks)
    if report:
        from hereabouts.export.evaluate.report import enrolled_clips, write_report

        found = given or enrolled_clips(bundle_file, bundle)
        write_report(report, f"{bundle_file.name} on {folder.resolve().name}", bundle, walks, found)
        click.echo(f"Wrote {report}.", err=True)
    if as_json:
        click.echo(json.dumps({k: v and round(v, 4) for k, v in vars(figures).items()}))
    else:
        for title, value in figure_rows(figures):
            click.echo(f"{title:<26}{value:>7}")
        for line in what_to_record(confusion(walks), most=3):
            click.echo(line, err=True)
