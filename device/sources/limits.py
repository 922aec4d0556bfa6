"""The largest frame. This module imports no numerical library, so it can go before OpenCV."""

import os

MAX_SIDE_PX = 16384  # above a 200-megapixel phone photo


def refuse_huge_photos_unread() -> None:
    """OpenCV reads its limits when it loads. Without them, a photo is decoded and then refused."""
    for side in ("WIDTH", "HEIGHT"):
        os.environ.setdefault(f"OPENCV_IO_MAX_IMAGE_{side}", str(MAX_SIDE_PX))
