"""What the device's commands share."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from hereabouts.device.control.channel import ChangeAction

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


def change(config: Path | None, wearer: str | None, action: "ChangeAction", *names: str) -> None:
    """Send a command to the running device, and show what it says until it is done."""
    from hereabouts.device.control.shell import Shell

    for sentence in Shell(config, wearer).change(action, *names):
        click.echo(sentence, err=True)


def start_no_blas_threads() -> None:
    """Call before numpy loads. Threads that it starts spin at first, even if never used."""
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")


def give_memory_back() -> None:
    """Call before threads start. glibc would keep all that a lesson took, apart for each thread.

    What a frame needs stays below these sizes, and so costs no page faults.
    """
    if sys.platform == "linux":
        import ctypes

        arena_max, mmap_threshold, trim_threshold = -8, -3, -1  # from malloc.h
        options = {arena_max: 1, mmap_threshold: 4 * 2**20, trim_threshold: 8 * 2**20}
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)
