"""Refuse the slips that are easy to make in a call."""

from typing import get_args

import numpy as np

from hereabouts.models.arrays import Image, Size
from hereabouts.models.errors import HereaboutsError


def check_choice(value: str, literal: object) -> None:
    """Refuse a value that is not one of a `Literal` type's."""
    if value not in get_args(literal):
        raise HereaboutsError(
            f"{value!r} is not known. Choose from {', '.join(get_args(literal))}."
        )


def check_grey(grey: Image, size: Size | None = None) -> None:
    """Refuse all but a grey image, of a lens's `size` if that is given."""
    if np.ndim(grey) != 2 or not grey.size:
        got = "None, as from a file that was not read" if grey is None else np.shape(grey)
        raise HereaboutsError(f"Expected a grey image, of shape (height, width), but got {got}.")
    if size and grey.shape != (size[1], size[0]):
        raise HereaboutsError(
            f"Expected a grey image of {size[0]}x{size[1]}, as the lens has, but got "
            f"{grey.shape[1]}x{grey.shape[0]}. Use lens.resized()."
        )


def check_8_bit_grey(grey: Image) -> None:
    check_grey(grey)
    if grey.dtype != np.uint8 or min(grey.shape) < 16:
        raise HereaboutsError(
            f"Expected a uint8 image of 16x16 or more, but got {grey.dtype} of {grey.shape}."
        )
