"""The loop as a command: JSON Lines on standard output, until the source ends or a signal comes."""

import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from hereabouts.device.loop import steps
from hereabouts.device.settings import Settings
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, ObjectsEvent


def run_to_console(
    settings: Settings, *, trace: bool, replay: bool, service: bool, video: Path | None
) -> None:
    signals: list[int] = []
    with ExitStack() as stack:
        # Stopping between two turns lets the camera close and the broker hear `offline`.
        for number in (signal.SIGINT, signal.SIGTERM):
            previous = signal.signal(number, lambda received, _: signals.append(received))
            stack.callback(signal.signal, number, previous)
        for step in stack.enter_context(closing(steps(settings, replay=replay, service=service))):
            _print([event for event in step.events if trace or not isinstance(event, ObjectsEvent)])
            if signals:
                break


def _print(events: list[Event]) -> None:
    if not events:
        return
    lines = (msgspec.json.format(msgspec.json.encode(event), indent=0) + b"\n" for event in events)
    try:
        sys.stdout.buffer.write(b"".join(lines))
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # the reader has had enough, which click ends quietly
    except OSError as error:
        raise HereaboutsError(
            f"Standard output: {error.strerror}. Check where it is sent."
        ) from error
