"""How many frames a second to ask of the camera: fewer for a still head or a warm board."""

import logging
import time

from hereabouts.device.board import Board
from hereabouts.device.logs import say

STILL_FPS = 1.0
# A Pi throttles itself at 80 °C, which is too late for something worn.
WARM_C, HOT_C = 65, 75
_BOARD_EVERY_S = 2.0


class Pace:
    def __init__(self, full_fps: float, board: Board) -> None:
        self._full_fps, self._slowest_fps, self._board = full_fps, min(STILL_FPS, full_fps), board
        self._heat = 0.0  # 0 up to WARM_C, rising to 1 at HOT_C
        self._due_s = 0.0

    def fps(self, still: bool) -> float:
        if time.monotonic() >= self._due_s:
            self._due_s = time.monotonic() + _BOARD_EVERY_S
            self._read_board()
        if still:
            return self._slowest_fps
        return self._full_fps - self._heat * (self._full_fps - self._slowest_fps)

    def _read_board(self) -> None:
        excess_c = (self._board.temperature_c() or 0) - WARM_C
        self._heat = min(max(excess_c / (HOT_C - WARM_C), 0), 1)
        if self._heat:
            say("The board is warm, so the frame rate is lowered.", logging.INFO)
        if self._board.undervoltage():
            say("The supply's voltage is too low. Use a stronger battery or a shorter cable.")
