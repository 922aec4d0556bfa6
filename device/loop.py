"""The loop: frames in, events out, and MQTT kept true. This is what `hereabouts run` does."""

import logging
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

import cv2

from hereabouts.device.board import Board
from hereabouts.device.cameras.feed import Feed, OpenCamera
from hereabouts.device.cameras.mounted import open_camera
from hereabouts.device.live import live_steps
from hereabouts.device.logs import say
from hereabouts.device.observer import Observer, Step, View
from hereabouts.device.pause import Pause
from hereabouts.device.settings import Settings, is_live, source_of
from hereabouts.device.shelf import Shelf
from hereabouts.device.sources.recording import Recording, open_recording
from hereabouts.device.status import Diagnostics, Status
from hereabouts.device.systemd import Watchdog
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, ObjectsEvent
from hereabouts.models.recogniser import Recogniser

DIAGNOSTICS_EVERY_S = 60


@dataclass(frozen=True)
class Parts:
    """What the loop is built from; pass others for a camera or a model of your own."""

    open_camera: OpenCamera = open_camera
    make_recogniser: Callable[[Bundle, int, frozenset[str], bool], Recogniser] = Recogniser
    board: Board = field(default_factory=Board)


def watch(settings: Settings) -> Generator[Event, None, None]:
    """Yield place, next-object and people events until the source ends, or you stop asking.

    for event in watch(Settings(bundle=Path("home.zip"), source="walk.mp4")):
        print(event)
    """
    with closing(steps(settings)) as turns:
        for step in turns:
            yield from (event for event in step.events if not isinstance(event, ObjectsEvent))


def steps(
    settings: Settings, *, replay: bool = False, service: bool = False, parts: Parts | None = None
) -> Generator[Step, None, None]:
    """Yield every turn of the loop, with its frame, status and events, after publishing it.

    `replay` treats a file as a camera. A `service` waits for its bundle and its camera, where
    otherwise their absence is an error.
    """
    if settings.bundle is None:
        raise HereaboutsError("No bundle is named. Give its path, or set `bundle` in the settings.")
    parts, source = parts or Parts(), source_of(settings)
    live = replay or is_live(source)
    cv2.setNumThreads(settings.threads)
    shelf = Shelf(
        Path(settings.bundle),
        settings,
        lambda bundle, private: parts.make_recogniser(bundle, settings.threads, private, live),
        service and live,
    )
    pause, meter, watchdog = Pause(settings.state_dir), _Meter(parts.board), Watchdog()
    if live:
        feed = Feed(settings, parts.open_camera, patient=service)
        turns = live_steps(settings, shelf, feed, pause, parts.board)
    else:
        assert shelf.observer
        turns = _recorded_steps(open_recording(Path(source)), shelf.observer, settings.fps)
    with ExitStack() as stack:
        stack.enter_context(closing(turns))
        publisher = None
        if settings.mqtt:
            from hereabouts.device.mqtt.publisher import Publisher  # paho is slow to import

            # A file has no camera to pause.
            on_pause = pause.set_remotely if live else lambda _: None
            manifest = shelf.observer.manifest if shelf.observer else None
            first = Status(manifest, paused=live and pause.is_on())  # may go out before any turn
            publisher = stack.enter_context(Publisher(settings, on_pause, first))
            if not live:  # or the file could end before the broker answers
                publisher.link.await_first_attempt()
        for step in turns:
            if publisher:
                publisher.update(step.status, step.events)
                diagnostics = meter.read(shelf.observer)
                if diagnostics and not step.status.private:
                    publisher.diagnose(diagnostics)
            if step.events and step.status.place is None and shelf.observer:
                _say_why(step, shelf.observer)
            watchdog.feed(_summary(step.status))
            yield step


def _recorded_steps(
    recording: Recording, observer: Observer, fps: float
) -> Generator[Step, None, None]:
    observer.check(View(str(recording.path), recording.size, recording.note))

    def turns() -> Generator[Step, None, None]:
        for frame in recording.frames(fps):
            if frame.size != recording.size:
                observer.check(View(recording.where(frame.t), frame.size, None))
            yield observer.see(frame)

    return turns()


def _say_why(step: Step, observer: Observer) -> None:
    if step.status.worn is False:
        say("No place: the camera has not moved for minutes, so it is not worn.", logging.INFO)
    elif step.status.worn and (reason := observer.recogniser.blind_reason):
        say(f"No place: {reason}.", logging.INFO)


def _summary(status: Status) -> str:
    """Describe the device, but not where it is: every local user can read this."""
    if not status.manifest:
        return "Waiting for a bundle"
    return "Paused" if status.paused else "Running" if status.online else "Waiting for the camera"


class _Meter:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._last = time.monotonic(), time.process_time(), 0

    def read(self, observer: Observer | None) -> Diagnostics | None:
        """Return the load since the last reading, if another is due."""
        last_s, last_cpu_s, last_analysed = self._last
        elapsed_s = time.monotonic() - last_s
        if elapsed_s < DIAGNOSTICS_EVERY_S or not observer:
            return None
        analysed = observer.recogniser.analysed
        self._last = time.monotonic(), time.process_time(), analysed
        return Diagnostics(
            observer.recogniser.backend_name,
            round(max(analysed - last_analysed, 0) / elapsed_s, 1),  # a new bundle counts from 0
            round(100 * (time.process_time() - last_cpu_s) / elapsed_s),
            self._board.temperature_c(),
            self._board.undervoltage(),
        )
