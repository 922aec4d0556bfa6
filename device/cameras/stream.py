"""A camera on the network, such as rtsp://... or http://..."""

import time
from collections.abc import Callable
from contextlib import suppress

import av

from hereabouts.device.cameras.camera import Camera
from hereabouts.device.logs import without_secrets
from hereabouts.device.sources.pixels import Display
from hereabouts.device.sources.video import ANY_TAGS
from hereabouts.models.arrays import Image
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

_OPEN_TIMEOUT_S, _READ_TIMEOUT_S = 10, 4  # a first frame waits for a key frame
_FIX = "Check the address, the login and that the camera is sending."


class StreamCamera(Camera):
    """FFmpeg's errors quote the address with its password, so none is passed on."""

    note = CameraNote("network stream")

    def __init__(self, url: str) -> None:
        self._name = without_secrets(url)
        # Wi-Fi loses UDP packets. PyAV warns of an option that the protocol does not take.
        options = {"rtsp_flags": "prefer_tcp"} if url.lower().startswith("rtsp") else {}
        timeout = _OPEN_TIMEOUT_S, _READ_TIMEOUT_S
        try:
            self._container = av.open(url, container_options=options, timeout=timeout, **ANY_TAGS)
        except (av.FFmpegError, ValueError):
            raise HereaboutsError(f"{self._name}: cannot be opened. {_FIX}") from None
        tracks = self._container.streams.video
        if not tracks or not tracks[0].codec_context:
            self.close()
            raise HereaboutsError(f"{self._name}: sends no video that can be decoded. {_FIX}")
        self._stream = tracks[0]
        self._stream.codec_context.thread_count = 1
        self._packets = self._container.demux(self._stream)
        self._convert: Callable[[av.VideoFrame], Image] | None = None

    def grab(self) -> float:
        deadline_s = time.monotonic() + _OPEN_TIMEOUT_S
        with suppress(av.FFmpegError):
            for packet in self._packets:
                with suppress(av.error.InvalidDataError):  # the next key frame mends it
                    if pictures := self._stream.decode(packet):
                        self._picture = pictures[-1]
                        return time.monotonic()
                if time.monotonic() > deadline_s:
                    break
        raise HereaboutsError(f"{self._name}: frames have stopped. {_FIX}")

    def retrieve(self) -> Image:
        if self._convert is None:
            self._convert = Display(self._stream, self._picture, self._name).converter()
        return self._convert(self._picture)

    def close(self) -> None:
        self._container.close()
