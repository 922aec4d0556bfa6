"""Open files and streams with the FFmpeg inside OpenCV."""

import os

import cv2

_LOG_LEVEL_SILENT = 0


def silence_opencv() -> None:
    """Keep the decoders' own complaints, which can quote a stream's password, out of the log."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if "OPENCV_LOG_LEVEL" not in os.environ:
        # The function moved between OpenCV 4 and 5.
        getattr(cv2.utils, "logging", cv2).setLogLevel(_LOG_LEVEL_SILENT)


def open_ffmpeg(address: str, *properties: int) -> cv2.VideoCapture:
    """Open with one decoding thread, since more cost more CPU in all and delay each frame."""
    silence_opencv()
    threads = (cv2.CAP_PROP_N_THREADS, 1) if hasattr(cv2, "CAP_PROP_N_THREADS") else ()
    capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, [*threads, *properties])
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # not the default in every release
    return capture
