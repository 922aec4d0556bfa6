"""Turn decoded pictures into the pixels that a player would show."""

import math
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import av
import cv2
from av.filter import Graph

from hereabouts.device.logs import say
from hereabouts.models.arrays import Image, Size

_NEARLY_SQUARE = 0.02  # scaling to an even size leaves pixels a little out of square
_HDR_TRANSFERS = (16, 18)  # PQ and HLG, as ITU-T H.273 numbers them
_MAPS_HDR = av.library_versions["libswscale"] >= (9,)  # Raspberry Pi OS Trixie has 8


class Display:
    """How a track is shown: turned, unmirrored, with square pixels and in ordinary colours."""

    def __init__(self, stream: av.VideoStream, first: av.VideoFrame, name: object) -> None:
        a, b, c, d = 1, 0, 0, 1  # the stored pixel (x, y) is shown at (ax + cy, bx + dy)
        if (matrix := first.side_data.get("DISPLAYMATRIX")) is not None:
            a, b, c, d = struct.unpack_from("=ii4xii", bytes(matrix))
        self._transposed = abs(b) > abs(a)
        across, down = (c, b) if self._transposed else (a, d)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get(
            (across < 0, down < 0)
        )
        stretch = float(stream.sample_aspect_ratio or 1)
        if math.isclose(stretch, 1, abs_tol=_NEARLY_SQUARE):
            stretch = 1
        width, height = max(round(first.width * stretch), 1), first.height
        self.size: Size = (height, width) if self._transposed else (width, height)
        self._scaling = "flags=bicubic:threads=1"
        if stream.codec_context.color_trc in _HDR_TRANSFERS:
            if _MAPS_HDR:
                self._scaling += ":out_transfer=bt709:out_primaries=bt709"
            else:
                say(f"{name}: is HDR, which this PyAV leaves pale. Install PyAV 17 or later.")

    def converter(self) -> Callable[[av.VideoFrame], Image]:
        """Return a function that gives a picture's pixels. It serves one thread."""

        @lru_cache(maxsize=1)
        def graph_for(width: int, height: int, form: str) -> Graph:
            graph = Graph()
            graph.link_nodes(
                graph.add("buffer", f"video_size={width}x{height}:pix_fmt={form}:time_base=1"),
                graph.add("scale", self._scaling),
                graph.add("format", "bgr24"),
                graph.add("buffersink"),
            ).configure()
            return graph

        def pixels(picture: av.VideoFrame) -> Image:
            graph = graph_for(picture.width, picture.height, picture.format.name)
            graph.vpush(picture)
            return self._shown(graph.vpull().to_ndarray())

        return pixels

    def _shown(self, image: Any) -> Image:
        if self._transposed:
            image = cv2.transpose(image)
        if self._flip is not None:
            image = cv2.flip(image, self._flip)
        return image if image.shape[1::-1] == self.size else cv2.resize(image, self.size)
