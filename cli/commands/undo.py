from pathlib import Path

import click

from hereabouts.cli.commands._device import change, config_option, wearer_option


@click.command()
@wearer_option
@config_option
def undo(name: str | None, config: Path | None) -> None:
    """Take back the last lesson, forgetting or renaming.

    During a look-around, this stops it.
    """
    change(config, name, "undo")
