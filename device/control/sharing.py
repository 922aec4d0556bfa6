"""Give `record` and `doctor` the camera's frames, from the running loop if it has that camera.

The loop sends raw frames. The command encodes and saves them in its own process, as its own user.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain

import numpy as np

from hereabouts.device.cameras.feed import Feed, OpenCamera
from hereabouts.device.cameras.mounted import open_camera
from hereabouts.device.control import channel
from hereabouts.device.control.channel import Peer, Replies, Reply, ShareFrames
from hereabouts.device.control.pause import Pause
from hereabouts.device.control.wearers import key_of, named_wearer
from hereabouts.device.logs import log
from hereabouts.device.settings import USB_CAMERA, Settings, is_live, source_of
from hereabouts.device.sources.frame import Frame
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

SHARED_FPS = 10
DROPPED_OUT_AFTER_S = 15  # time enough for a stream to time out, reopen and reach a key frame
_PAUSED = "The camera is paused. To use it, run: hereabouts resume"


def share(settings: Settings, feed: Feed, pause: Pause, command: ShareFrames, user: int) -> Replies:
    """Answer in the running device."""
    if command.source_key != _request(settings).source_key:
        return
    if not _could_open(user, source_of(settings)):
        yield Reply(error="Only members of the group `video` may use the camera. Join it.")
    elif command != _request(settings):
        yield Reply(
            error="The running device has this camera with another `rotation_deg` or "
            "`camera_size`. Give both the same settings, and restart it."
        )
    else:
        log.info("User %d takes frames, for `record` or `doctor`.", user)
        yield from _tapped(feed, pause)


@contextmanager
def camera_frames(
    settings: Settings, open_camera: OpenCamera = open_camera
) -> Iterator[Iterator[tuple[Frame, CameraNote | None]]]:
    """Yield the frames with their note. They end with an error at a pause or a long stall."""
    pause, here = Pause(settings.state_dir, named_wearer(settings)), Peer.of("loop", settings)
    if pause.is_on():
        raise HereaboutsError(_PAUSED)
    with ExitStack() as stack:
        for loop in (peer for peer in channel.peers("loop") if peer.scope == here.scope):
            replies = channel.ask(loop, _request(settings), trusting=settings.state_dir)
            if first := next(stack.enter_context(closing(replies)), None):
                yield _frames(chain([first], replies), pause)
                return
        feed = stack.enter_context(closing(Feed(settings, open_camera)))
        feed.fps = SHARED_FPS
        feed.want(True)
        yield _frames(stack.enter_context(closing(_tapped(feed, pause))), pause)


def _request(settings: Settings) -> ShareFrames:
    source = source_of(settings)
    if re.fullmatch(USB_CAMERA, source) or not is_live(source):  # each has many spellings
        index = source.isdecimal() and is_live(source)
        source = os.path.realpath(f"/dev/video{source}" if index else source)
    return ShareFrames(key_of(source), settings.rotation_deg, settings.camera_size)


def _could_open(user: int, source: str) -> bool:
    """Nobody gains pictures here. Whoever asks for a stream has shown that they know its URL."""
    is_stream = is_live(source) and "://" in source
    return is_stream or user in (0, os.geteuid()) or channel.is_in_group(user, "video")


def _tapped(feed: Feed, pause: Pause) -> Replies:
    started = False
    with feed.tapped(SHARED_FPS) as tap:
        while True:
            try:
                frame = feed.take(0.25, tap)
                if pause.is_on():
                    raise HereaboutsError(_PAUSED)
                if not (frame or started) and (problem := feed.problem):
                    raise HereaboutsError(problem)
            except HereaboutsError as error:
                yield Reply(error=str(error))
                return
            if frame:
                started, image = True, frame.image
                yield Reply(t=frame.t, shape=image.shape, pixels=image.tobytes(), note=feed.note)
            else:
                yield Reply()


def _frames(replies: Iterator[Reply], pause: Pause) -> Iterator[tuple[Frame, CameraNote | None]]:
    last_s = None
    for reply in replies:
        if reply.error or pause.is_on():
            raise HereaboutsError(reply.error or _PAUSED)
        if reply.pixels:
            image = np.frombuffer(reply.pixels, np.uint8).reshape(reply.shape)
            yield Frame(reply.t, image), reply.note
            last_s = time.monotonic()
        elif last_s and time.monotonic() - last_s > DROPPED_OUT_AFTER_S:
            raise HereaboutsError("The camera dropped out. Check its cable or its network.")
    raise HereaboutsError(
        "The running device has stopped sending frames. Either it ended, which its log will show, "
        "or this command was held up for too long."
    )
