"""The loop as a command: JSON Lines on standard output, until the source ends or a signal comes."""

import os
import signal
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import lru_cache
from pathlib import Path
from typing import TextIO

import msgspec
import numpy as np

from hereabouts.device.logs import log
from hereabouts.device.loop import steps
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.writer import writing_video
from hereabouts.device.status import Step
from hereabouts.device.stdout import reserved_stdout
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, ObjectsEvent
from hereabouts.models.files import check_writable, keep_previous
from hereabouts.models.objects.drawing import Painter


def run_to_console(
    settings: Settings, *, trace: bool, replay: bool, service: bool, video: Path | None
) -> None:
    if video:
        check_writable(video, Path(str(settings.source)))
    signals: list[int] = []
    with ExitStack() as stack:
        output = stack.enter_context(reserved_stdout())
        # Stopping between two turns lets the camera close and the broker hear `offline`.
        for number in (signal.SIGINT, signal.SIGTERM):
            previous = signal.signal(number, lambda received, _: signals.append(received))
            stack.callback(signal.signal, number, previous)
        film = video and _film(stack.enter_context(writing_video(video, settings.fps)), settings)
        for step in stack.enter_context(closing(steps(settings, replay=replay, service=service))):
            events = [e for e in step.events if trace or not isinstance(e, ObjectsEvent)]
            still_read = _print(events, output)
            if film:
                film(step)
            if signals or not still_read:
                break
        if video and (earlier := keep_previous(video)):  # it may be footage, named by mistake
            log.info("The earlier %s is kept as %s.", video.name, earlier)


def _film(add: Callable[[Frame], None], settings: Settings) -> Callable[[Step], None]:
    """Return a function that draws a step's answers on its frame, and adds that to a video."""
    painter_of = lru_cache(maxsize=1)(Painter)  # a new bundle gets a new one

    def film(step: Step) -> None:
        if frame := step.frame:
            # With no answer, as when the cap is put down, the place may be a private one.
            hidden = step.status.private or (settings.private_places and not step.status.place)
            image = np.zeros_like(frame.image) if hidden else frame.image
            add(Frame(frame.t, painter_of(step.recogniser).paint(frame.t, image, step.events)))

    return film


def _print(events: list[Event], output: TextIO | None) -> bool:
    """Print events, and tell whether anyone still reads them."""
    if not events or not output:
        return True
    lines = (msgspec.json.format(msgspec.json.encode(event), indent=0) + b"\n" for event in events)
    try:
        output.buffer.write(b"".join(lines))
        output.buffer.flush()
    except OSError as error:
        # Or Python would try the unwritten lines again on exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
        if isinstance(error, BrokenPipeError):
            return False
        raise HereaboutsError(
            f"Standard output: {error.strerror}. Check where it is sent."
        ) from error
    return True
