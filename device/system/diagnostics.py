"""The load and the board's health, once a minute."""

import time

from msgspec import Struct

from hereabouts.device.system.board import Board
from hereabouts.models.recogniser import Recogniser

EVERY_S = 60


class Diagnostics(Struct, frozen=True):
    backend: str
    analysed_fps: float
    cpu_percent: int  # of one core
    temperature_c: int | None
    undervoltage: bool | None


class Meter:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._start(analysed=0)

    def read(self, recogniser: Recogniser) -> Diagnostics | None:
        """Return the load since the last reading, if another is due."""
        elapsed_s = time.monotonic() - self._start_s
        if elapsed_s < EVERY_S:
            return None
        analysed = max(recogniser.analysed - self._analysed, 0)  # a new bundle counts from 0
        cpu_s = time.process_time() - self._cpu_s
        self._start(recogniser.analysed)
        return Diagnostics(
            recogniser.backend_name,
            round(analysed / elapsed_s, 1),
            round(100 * cpu_s / elapsed_s),
            self._board.temperature_c(),
            self._board.undervoltage(),
        )

    def _start(self, analysed: int) -> None:
        self._start_s, self._cpu_s, self._analysed = time.monotonic(), time.process_time(), analysed
