"""The most frames a second that the board may take: fewer as it warms."""

import logging
import time

from hereabouts.device.logs import say
from hereabouts.device.system.board import Board

# A Pi throttles itself at 80 °C, which is too late for something worn.
WARM_C, HOT_C = 65, 75
HOT_FPS = 1.0
_BOARD_EVERY_S = 2.0


class HeatLimit:
    def __init__(self, full_fps: float, board: Board) -> None:
        self._fps = self._full_fps = full_fps
        self._board, self._due_s = board, 0.0

    def fps(self) -> float:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _BOARD_EVERY_S
            heat = min(max(((self._board.temperature_c() or 0) - WARM_C) / (HOT_C - WARM_C), 0), 1)
            self._fps = self._full_fps - heat * max(self._full_fps - HOT_FPS, 0)
            if heat:
                say("The board is warm, so the frame rate is lowered.", logging.INFO)
            if self._board.undervoltage():
                say("The supply's voltage is too low. Use a stronger battery or a shorter cable.")
        return self._fps
