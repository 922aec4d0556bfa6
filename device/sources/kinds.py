"""Tell videos, photos and clutter apart by name."""

import re
from pathlib import Path

from hereabouts.device.files import unreadable
from hereabouts.device.outputs import NOTE_SUFFIX
from hereabouts.models.errors import HereaboutsError

VIDEO_SUFFIXES = {
    *(".264", ".265", ".3gp", ".asf", ".avi", ".flv", ".gif", ".h264", ".h265", ".hevc", ".m2ts"),
    *(".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv"),
    *(".ts", ".webm", ".wmv", ".y4m"),
}
PHOTO_SUFFIXES = {
    *(".avif", ".bmp", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pgm"),
    *(".hif", ".png", ".ppm", ".tif", ".tiff", ".webp"),
}
_STRAY_NAMES = {"$recycle.bin", "@eadir", "__macosx", "desktop.ini", "lost+found", "thumbs.db"}
# Sidecars and low-resolution twins that cameras and phones leave beside their videos.
_STRAY_SUFFIXES = {".aae", ".lrf", ".lrv", ".srt", ".thm", ".xmp"}
STILL_SUFFIX = ".aim.jpg"  # which `record` leaves


def is_stray(path: Path) -> bool:
    """Tell whether a file or folder is hidden, a sidecar or left by an operating system."""
    name = path.name.lower()
    return (
        name.startswith((".", "~$"))
        or name.endswith(("~", NOTE_SUFFIX, STILL_SUFFIX))
        or name in _STRAY_NAMES
        or path.suffix.lower() in _STRAY_SUFFIXES
    )


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not is_stray(path) and not path.is_dir()


def is_photo(path: Path) -> bool:
    return path.suffix.lower() in PHOTO_SUFFIXES and not is_stray(path) and not path.is_dir()


def is_album(path: Path) -> bool:
    """Tell whether this is a folder of photos."""
    return path.is_dir() and any(map(is_photo, listing(path)))


def listing(folder: Path) -> list[Path]:
    """Return what a folder holds, less stray entries, with `2.jpg` before `10.jpg`."""

    def natural(path: Path) -> tuple[list[str | int], str]:
        pieces = re.split(r"([0-9]+)", path.name.casefold())
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)], path.name

    try:
        return sorted((path for path in folder.iterdir() if not is_stray(path)), key=natural)
    except OSError as error:
        raise unreadable(folder, error) from error


def recordings_in(path: Path) -> list[Path]:
    """Return the recordings that a path stands for.

    A folder stands for each of its videos, and for its photos together. With no photos of its own,
    it also stands for each folder of photos in it. A video named as a photo is that photo's motion.
    """
    if not path.is_dir():
        return [path]
    entries = listing(path)
    photos = {entry.stem.casefold() for entry in entries if is_photo(entry)}
    videos = [each for each in entries if is_video(each) and each.stem.casefold() not in photos]
    if photos:
        return [path, *videos]
    albums = [each for each in entries if is_album(each)]
    if not videos + albums:
        raise HereaboutsError(f"{path}: holds no videos or photos. Give a folder that does.")
    return videos + albums
