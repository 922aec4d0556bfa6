"""Turn the loop on a camera: pause, lending, new bundles, stalls and the frame rate."""

import logging
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from hereabouts.device.board import Board, heat
from hereabouts.device.button import button_and_light
from hereabouts.device.cameras.feed import Feed
from hereabouts.device.lending import Lending
from hereabouts.device.logs import log, say
from hereabouts.device.observer import Step, View
from hereabouts.device.pause import Pause
from hereabouts.device.settings import Settings
from hereabouts.device.shelf import Shelf
from hereabouts.device.sources.frame import Frame
from hereabouts.device.status import Status

TICK_S = 0.6  # the longest that the loop sleeps: once between two of a still head's frames
STILL_FPS = 1.0
STALLED_AFTER_S = 0.5
OFFLINE_AFTER_S = 5.0
_BOARD_EVERY_S = 2.0


def live_steps(
    settings: Settings, shelf: Shelf, feed: Feed, pause: Pause, board: Board
) -> Generator[Step, None, None]:
    """Yield a step for each frame, and at least one each TICK_S, for ever."""
    lending, pace, clock = Lending(settings.state_dir), _Pace(settings.fps, board), _Clock()
    observer, frame, status = shelf.observer, None, Status()
    with closing(feed), button_and_light(settings, pause) as light:
        while True:
            shelf.poll()
            if frame:
                shelf.fit(View(feed.name, frame.size, feed.note))
            if observer and observer is not shelf.observer:
                status = (step := observer.rest(clock.now(), status.paused)).status
                yield step
            observer, paused = shelf.observer, pause.is_on()
            wanted = bool(observer) and not paused and not lending.is_wanted()
            feed.want(wanted)
            light(not paused or feed.is_open)
            quiet_s = time.monotonic() - feed.grabbed_s
            if not observer:
                step = Step(Status(paused=paused))
            elif not wanted:
                step = observer.rest(clock.now(), paused)
            elif frame:
                step = observer.see(Frame(clock.at(frame.t), frame.image))
                feed.fps = pace.fps(observer.head.still)
            elif quiet_s > STALLED_AFTER_S or status.manifest is not observer.manifest:
                step = observer.wait(clock.now(), status.online and quiet_s < OFFLINE_AFTER_S)
            else:
                step = Step(replace(status, paused=False))
            if paused != status.paused:
                log.info("Paused: the camera is off." if paused else "Resumed.")
            status = step.status
            yield step
            frame = feed.take(TICK_S)


class _Clock:
    """Seconds from the start. A frame can arrive after a later tick, but time never runs back."""

    def __init__(self) -> None:
        self._start_s = time.monotonic()
        self._last = -0.001

    def at(self, monotonic_s: float) -> float:
        self._last = round(max(monotonic_s - self._start_s, self._last + 0.001), 3)
        return self._last

    def now(self) -> float:
        return self.at(time.monotonic())


class _Pace:
    def __init__(self, full_fps: float, board: Board) -> None:
        self._full_fps, self._board = full_fps, board
        self._heat = self._due_s = 0.0

    def fps(self, still: bool) -> float:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _BOARD_EVERY_S
            self._heat = heat(self._board.temperature_c())
            if self._heat:
                say("The board is warm, so the frame rate is lowered.", logging.INFO)
            if self._board.undervoltage():
                say("The supply's voltage is too low. Use a stronger battery or a shorter cable.")
        slowest = min(STILL_FPS, self._full_fps)
        return slowest if still else self._full_fps - self._heat * (self._full_fps - slowest)
