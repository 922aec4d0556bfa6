"""Open files and streams with the FFmpeg inside OpenCV."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import cv2

from hereabouts.models.errors import HereaboutsError

# The frames that no other frame refers to, or all but the key frames.
Skip = Literal["nonref", "nonkey"]

_LOG_LEVEL_SILENT = 0
_FFMPEG_LOG_QUIET = "-8"
_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"
_opening = threading.Lock()  # or one thread's options would reach another's file


def silence_opencv() -> None:
    """Keep the decoders' own complaints, which can quote a stream's password, out of the log."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", _FFMPEG_LOG_QUIET)
    if "OPENCV_LOG_LEVEL" not in os.environ:
        # The function moved between OpenCV 4 and 5.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_LOG_LEVEL_SILENT)


def address_of(path: Path) -> str:
    """Return a path in a form that FFmpeg cannot mistake for a URL."""
    try:
        return os.fsencode(path.absolute()).decode()  # OpenCV opens its UTF-8 bytes, in any locale
    except UnicodeError:  # on which OpenCV crashes
        raise HereaboutsError(f"{str(path)!a}: its path is not UTF-8 text. Rename it.") from None


def open_ffmpeg(
    address: str, *properties: int, threads: int = 1, skip: Skip | None = None
) -> cv2.VideoCapture:
    """Open a file or a stream. `properties` are OpenCV's pairs of key and value.

    OpenCV 5 leaves undecoded the frames that `skip` names; OpenCV 4 decodes them all the same.
    """
    silence_opencv()
    if hasattr(cv2, "CAP_PROP_N_THREADS"):  # a system's own OpenCV 4.6 lacks it
        properties = (*properties, cv2.CAP_PROP_N_THREADS, threads)
    with _options(f"avdiscard;{skip}") if skip else _opening:
        capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, properties)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not the default in every release
    return capture


@contextmanager
def _options(text: str) -> Iterator[None]:
    """OpenCV takes FFmpeg's options from the environment only. A user's own come first."""
    with _opening:
        ours = _OPTIONS not in os.environ
        os.environ.setdefault(_OPTIONS, text)
        try:
            yield
        finally:
            if ours:
                del os.environ[_OPTIONS]
