"""Make a board to print, or to show on a flat screen."""

from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo

from hereabouts.device.outputs import SIGNATURE, writing_output
from hereabouts.models.arrays import Image
from hereabouts.models.errors import HereaboutsError

_DPI = 300
_PAGE_PX = (3300, 2480)  # 279 by 210 mm, which both A4 and Letter hold
_MARGIN_PX = 150
_CORNERS = range(4, 31)


def board_image(corners: tuple[int, int], square_px: int, charuco: bool = False) -> Image:
    """Return a grey board with this many inner corners across and down, and no margin."""
    across, down = corners[0] + 1, corners[1] + 1
    if charuco:
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_1000)
        board = cv2.aruco.CharucoBoard((across, down), 1, 0.6, markers)
        return board.generateImage((across * square_px, down * square_px))
    squares = np.indices((down, across)).sum(axis=0) % 2 * 255
    return squares.astype(np.uint8).repeat(square_px, axis=0).repeat(square_px, axis=1)


def write_board(path: Path, corners: tuple[int, int], charuco: bool = False) -> None:
    """Write one page, as PDF or PNG."""
    if path.suffix.lower() not in (".pdf", ".png"):
        raise HereaboutsError(f"{path}: a board is written as .pdf or .png. Change the name.")
    if any(count not in _CORNERS for count in corners):
        raise HereaboutsError(
            f"{path}: a board has {_CORNERS[0]} to {_CORNERS[-1]} inner corners each way. Try 9x6."
        )
    corners = max(corners), min(corners)
    square_px = int(min((np.array(_PAGE_PX) - 2 * _MARGIN_PX) // np.add(corners, 1)))
    board = PIL.Image.fromarray(board_image(corners, square_px, charuco))
    page = PIL.Image.new("1", _PAGE_PX, 1)
    page.paste(board, ((page.width - board.width) // 2, (page.height - board.height) // 2))
    notes = PngInfo()
    notes.add_text("Creator", SIGNATURE)
    with writing_output(path) as draft:
        page.save(
            draft, dpi=(_DPI, _DPI), title="Calibration board", creator=SIGNATURE, pnginfo=notes
        )
