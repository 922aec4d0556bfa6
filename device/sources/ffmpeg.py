"""Open files and streams with the FFmpeg inside OpenCV."""

import os
from pathlib import Path

import cv2

from hereabouts.models.errors import HereaboutsError

_LOG_LEVEL_SILENT = 0
_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"


def silence_opencv() -> None:
    """Keep the decoders' own complaints, which can quote a stream's password, out of the log."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        # The function moved between OpenCV 4 and 5.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_LOG_LEVEL_SILENT)


def address_of(path: Path) -> str:
    """Return a path in a form that FFmpeg cannot mistake for a URL."""
    try:
        return os.fsencode(path.absolute()).decode()  # OpenCV opens its UTF-8 bytes, in any locale
    except UnicodeError:  # on which OpenCV crashes
        raise HereaboutsError(f"{str(path)!a}: its path is not UTF-8 text. Rename it.") from None


def open_ffmpeg(address: str, *properties: int, sparse: bool = False) -> cv2.VideoCapture:
    """Open with one decoding thread, since more cost more CPU in all and delay each frame.

    `sparse` lets OpenCV 5 leave undecoded the frames that no other frame refers to.
    """
    silence_opencv()
    threads = (cv2.CAP_PROP_N_THREADS, 1) if hasattr(cv2, "CAP_PROP_N_THREADS") else ()
    if sparse := sparse and _OPTIONS not in os.environ:
        os.environ[_OPTIONS] = "avdiscard;nonref"  # there is no other way to pass it
    try:
        capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*threads, *properties])
    finally:
        if sparse:
            os.environ.pop(_OPTIONS, None)
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not the default in every release
    return capture
