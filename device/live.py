"""Turn the loop on a camera: pause, lessons, new bundles, stalls and the frame rate."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import partial

from hereabouts.device.cameras.feed import Feed
from hereabouts.device.control.button import button_and_light
from hereabouts.device.control.channel import serving
from hereabouts.device.control.commands import Commands
from hereabouts.device.control.reloader import BundleReloader
from hereabouts.device.control.shell import answer
from hereabouts.device.logs import log
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.status import Status, Step
from hereabouts.device.system.board import Board
from hereabouts.device.system.heat import HeatLimit
from hereabouts.device.teaching.teaching import Teaching
from hereabouts.models.camera import SourceFormat

TICK_S = 0.6  # the longest that the loop sleeps: once between two of a still head's frames
_BUSY_TICK_S = 0.1
_GETTING_READY_FPS = 5
# How long the camera has given nothing.
STALLED_AFTER_S = 0.5
OFFLINE_AFTER_S = 5.0


def live_steps(
    settings: Settings,
    bundles: BundleReloader,
    feed: Feed,
    commands: Commands,
    board: Board,
    every_frame: bool = False,
) -> Generator[Step, None, None]:
    """Yield a step for each frame, and at least one each TICK_S, for ever."""
    heat, clock = HeatLimit(settings.fps, board), _Clock()
    frame, status = None, Status()
    teaching = Teaching(settings, bundles, commands)
    shell = serving(settings, partial(answer, settings, feed, commands, teaching))
    with closing(feed), shell, closing(teaching), button_and_light(settings, commands) as light:
        while True:
            # Take up a new bundle, and withdraw the old one's answer first.
            earlier = bundles.recogniser
            if not teaching.busy:
                bundles.poll()
            if frame:
                bundles.fit(SourceFormat(feed.name, frame.size, feed.note), frame.image)
            recogniser = bundles.recogniser
            if earlier and earlier is not recogniser:
                events = earlier.forget(clock.now())
                step = Step.of(earlier, events, paused=status.paused, camera_open=False)
                status = replace(step.status, lesson=status.lesson)
                yield replace(step, status=status)

            # Open or close the camera. `record` and `doctor` need it even with no bundle.
            paused = commands.pause.is_on()
            feed.want(not paused and (bool(recogniser) or bundles.needs_frames or feed.is_tapped))
            light(not paused or feed.is_open)
            if paused != status.paused:
                log.info("Paused: the camera is off." if paused else "Resumed.")

            # Look at the frame, or account for there being none.
            quiet_s = time.monotonic() - feed.grabbed_s
            frame = Frame(clock.at(frame.t), frame.image) if frame and not paused else None
            online = paused or bool(frame) or (status.online and quiet_s < OFFLINE_AFTER_S)
            if not recogniser:
                events, online = [], online and bundles.needs_frames
            elif paused:
                events = recogniser.forget(clock.now())
            elif frame:
                events = recogniser.see(frame.t, frame.image)
            elif quiet_s > STALLED_AFTER_S:
                events = recogniser.wait(clock.now())
            else:  # the camera is well, and its next frame is not yet due
                events = []
            events += teaching.turn(frame.t if frame else clock.now(), frame, paused)

            if recogniser:
                camera_open = not paused and (bool(frame) or status.worn is not None)
                step = Step.of(
                    recogniser, events, frame, online=online, paused=paused, camera_open=camera_open
                )
                due_s = min(recogniser.schedule.due_s, teaching.due_s)
                most_fps = math.inf if teaching.busy else recogniser.schedule.most_fps
                feed.fps = min(heat.fps(), most_fps)
                feed.not_before_s = 0 if every_frame else clock.start_s + due_s
            else:
                step = Step(Status(online=online, paused=paused))
                feed.fps, feed.not_before_s = min(heat.fps(), _GETTING_READY_FPS), 0
            status = replace(step.status, lesson=teaching.sentence)
            yield replace(step, status=status)
            frame = feed.take(_BUSY_TICK_S if teaching.busy else TICK_S)


class _Clock:
    """Seconds from the start. A frame can arrive after a later tick, but time never runs back."""

    def __init__(self) -> None:
        self.start_s = time.monotonic()
        self._last = -0.001

    def at(self, monotonic_s: float) -> float:
        self._last = round(max(monotonic_s - self.start_s, self._last + 0.001), 3)
        return self._last

    def now(self) -> float:
        return self.at(time.monotonic())
