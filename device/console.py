"""The loop as a command: JSON Lines on standard output, until the source ends or a signal comes."""

import os
import signal
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TextIO

import msgspec

from hereabouts.device.loop import steps
from hereabouts.device.outputs import check_outputs
from hereabouts.device.settings import Settings, is_live, source_of
from hereabouts.device.system.signals import stop_signals
from hereabouts.device.system.stdout import reserved_stdout
from hereabouts.device.video import AnnotatedVideo
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, ObjectsEvent


def run_to_console(
    settings: Settings,
    *,
    trace: bool,
    replay: bool,
    service: bool,
    video: Path | None,
    config: Path | None = None,
) -> None:
    """`config` is the file that the settings came from, which the video must not replace."""
    files = settings.bundle, settings.mqtt_password_file, settings.mqtt_ca_file
    check_outputs([video], [source_of(settings), config, *files])
    signals: list[int] = []
    with ExitStack() as stack:
        output = stack.enter_context(reserved_stdout())
        # Stopping between two turns lets the camera close and the broker hear `offline`.
        for number in stop_signals():
            previous = signal.signal(number, lambda received, _: signals.append(received))
            stack.callback(signal.signal, number, previous)
        film = None
        if video:
            from hereabouts.device.sources.writer import name_old_drafts, writing_video

            name_old_drafts(video.parent)
            in_place = replay or is_live(source_of(settings))
            write = stack.enter_context(writing_video(video, settings.fps, in_place))
            film = stack.enter_context(closing(AnnotatedVideo(write)))
        turns = steps(settings, replay=replay, service=service, every_frame=bool(video))
        for step in stack.enter_context(closing(turns)):
            events = [e for e in step.events if trace or not isinstance(e, ObjectsEvent)]
            still_read = _print(events, output)
            if film:
                film.add(step)
            if signals or not still_read:
                break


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
