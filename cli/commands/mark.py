from pathlib import Path

import click


@click.command()
@click.argument("clips", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="Default: any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
def mark(clips: Path, port: int, no_browser: bool) -> None:
    """Mark objects, or label the places of a walk, in your browser.

    Marks are saved in CLIPS/objects.csv as you make them, and the labels of NAME.mp4 in NAME.csv.
    Every change can be undone. The page is served to this computer only.
    """
    import contextlib
    import threading
    import webbrowser

    from hereabouts.export.mark.server import MarkServer

    with MarkServer(clips, port) as server, contextlib.suppress(KeyboardInterrupt):
        click.echo(server.url)
        click.echo("Open that address. Changes are saved at once; Ctrl-C ends this.", err=True)
        if not no_browser:
            # Opening a text-mode browser blocks, and it would wait for a page not yet served.
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
