from pathlib import Path

import click

from hereabouts.cli.commands._device import config_option, wearer_option


@click.command()
@wearer_option
@config_option
def pause(name: str | None, config: Path | None) -> None:
    """Switch the camera off until `resume`.

    The pause outlasts a reboot, and Home Assistant cannot lift it. If no wearer is named, it
    holds for all.
    """
    from hereabouts.device.control.switch import PauseSwitch

    click.echo(PauseSwitch(config, name).pause(), err=True)
