"""Options that the device's commands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Settings file.  [default: the installed service's, if there is one]",
)
source_option = click.option(
    "--source",
    metavar="SOURCE",
    help="A video, a folder of photos, a camera index, /dev/video0, a stream URL, picamera or "
    "jetson.  [default: picamera on a Pi, else 0]",
)
