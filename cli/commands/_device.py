"""What the device's commands share."""

import os
from pathlib import Path

import click

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Settings file.  [default: the installed service's, if there is one]",
)
wearer_option = click.option(
    "--name", help="The wearer, where several share this machine.  [default: as in --config]"
)
source_option = click.option(
    "--source",
    metavar="SOURCE",
    help="A video, a folder of photos, a camera index, /dev/video0, a stream URL, picamera or "
    "jetson.  [default: picamera on a Pi, else 0]",
)


def start_no_blas_threads() -> None:
    """Call before numpy loads. Threads that it starts spin at first, even if never used."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
