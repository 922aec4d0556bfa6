"""Frames from all through a clip, as the camera gave them."""

import math
from collections.abc import Iterator

from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.photos import read_photo
from hereabouts.device.sources.recording import Photos
from hereabouts.export.clips import Clip
from hereabouts.export.progress import interruptible
from hereabouts.models.lens import Lens


def spread_frames(clip: Clip, lens: Lens, max_fps: float, most: int) -> Iterator[Frame]:
    """Yield about `most` frames at most, evenly spread."""
    recording = clip.recording
    if isinstance(recording, Photos):
        photos = [(t, path) for t, path in recording.photos if clip.holds(t)]
        for t, path in interruptible(photos[:: math.ceil(len(photos) / most)]):
            photo = Frame(t, read_photo(path))
            lens.check_fits(photo.size, path)
            yield photo
        return
    stretches_s = clip.stretches_s or ((0, math.inf),)
    start_s, end_s = stretches_s[0][0], stretches_s[-1][1]
    for frame in interruptible(recording.frames(min(max_fps, most / clip.duration_s), start_s)):
        if frame.t >= end_s:
            break
        if clip.holds(frame.t):
            yield frame
