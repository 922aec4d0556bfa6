from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option, source_option
from hereabouts.cli.commands._numbers import NumberRange


@click.command()
@click.argument("name")
@source_option
@click.option("--seconds", type=NumberRange(1, 86400), default=10, show_default=True)
@click.option(
    "--countdown",
    type=click.IntRange(0, 600),
    default=3,
    show_default=True,
    help="Seconds to wait first.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="clips",
    show_default=True,
    help="The folder of clips.",
)
@config_option
def record(
    name: str, source: str | None, seconds: float, countdown: int, output: Path, config: Path | None
) -> None:
    """Record a clip of the place NAME, or a test walk.

    Recording a place again adds a clip; nothing is overwritten. Ctrl+C ends a clip early.
    A running device goes on telling places meanwhile.
    """
    import signal

    from hereabouts.device.record import record_clip
    from hereabouts.device.settings import load_settings, system_file
    from hereabouts.device.system.signals import stop_signals
    from hereabouts.device.system.stdout import reserved_stdout

    for number in stop_signals():  # each then closes the clip, as Ctrl+C does
        signal.signal(number, signal.default_int_handler)
    settings = load_settings(config or system_file(), source=source)
    with reserved_stdout() as stdout:
        click.echo(record_clip(name, output, settings, seconds, countdown), stdout)
