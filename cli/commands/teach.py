from pathlib import Path

import click

from hereabouts.cli.commands._device import change, config_option, wearer_option


@click.command()
@click.argument("place")
@wearer_option
@config_option
def teach(place: str, name: str | None, config: Path | None) -> None:
    """Tell the running device where you are.

    For a new PLACE, look around for ten seconds. A known one, or `elsewhere`, is learned from the
    last few seconds, which mends a wrong answer.
    """
    change(config, name, "teach", place)
