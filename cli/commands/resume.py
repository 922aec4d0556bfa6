from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option, wearer_option


@click.command()
@wearer_option
@config_option
def resume(name: str | None, config: Path | None) -> None:
    """Lift the pause, whoever set it. Other wearers stay as they are."""
    from hereabouts.device.control.switch import PauseSwitch

    click.echo(PauseSwitch(config, name).resume(), err=True)
