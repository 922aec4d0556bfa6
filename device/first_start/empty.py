"""The bundle of a home with no places yet."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import structs

from hereabouts.device.first_start.lens import device_lens
from hereabouts.device.logs import say
from hereabouts.device.outputs import check_outputs
from hereabouts.device.settings import Settings
from hereabouts.models.arrays import Image, Size
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.camera import SourceFormat
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.vision.view import working_size

LONGEST_BUILD_S = 900  # for a slow board on a slow line
_BUILDER = Path(__file__).with_name("build.py")


def empty_bundle(
    settings: Settings,
    source: SourceFormat,
    frames: Sequence[Image] = (),
    stop: threading.Event | None = None,
) -> Bundle:
    """Return the network and the prior, with this camera's lens. `frames` show its rim, if any.

    The first call downloads and builds, until that is done or `stop` is set. The result is kept,
    through upgrades too, since lessons mean nothing under another network or prior.
    """
    lens, advice = device_lens(settings, source, frames)
    say(advice or f"{lens.describe()}.", logging.INFO)
    width, height = size = working_size(source.size)
    path = settings.state_dir / f"empty-{width}x{height}.zip"
    try:
        kept = read_bundle(path)
    except HereaboutsError:
        check_outputs([path])
        say("Getting the network ready, once.", logging.INFO)
        _build(path, size, settings.weights, stop or threading.Event())
        kept = read_bundle(path, remedy="Delete it.")
    return Bundle(structs.replace(kept.manifest, lens=lens, camera=source.note), kept.parts)


def _build(path: Path, size: Size, weights: Path | None, stop: threading.Event) -> None:
    """Build in another process, which can be ended at any moment and gives its memory back."""
    give_up_s = time.monotonic() + LONGEST_BUILD_S
    with subprocess.Popen(
        [sys.executable, _BUILDER, path, *map(str, size), weights or ""],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as builder:
        try:
            while not stop.is_set() and time.monotonic() < give_up_s:
                with suppress(subprocess.TimeoutExpired):
                    _, said = builder.communicate(timeout=0.1)
                    return _check(builder.returncode, said.decode(errors="replace"))
        finally:
            builder.kill()
    raise HereaboutsError(
        "Stopped before the network was ready."
        if stop.is_set()
        else f"The network is not ready after {LONGEST_BUILD_S // 60} minutes. Check the "
        "connection, or name a folder with its weights as `weights` in the settings."
    )


def _check(status: int, said: str) -> None:
    if status < 0:
        raise HereaboutsError(
            f"Building the network was ended by signal {-status}. If memory ran out, stop other "
            "programs."
        )
    if status:
        raise HereaboutsError(said.strip().rpartition("\n")[2] or "The network cannot be built.")
