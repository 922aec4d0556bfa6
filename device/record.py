"""Record a clip through the path that the loop uses, so that enrolment sees what it will see."""

import math
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import cv2

from hereabouts.device.cameras.feed import OpenCamera
from hereabouts.device.cameras.mounted import open_camera
from hereabouts.device.control.sharing import SHARED_FPS, camera_frames
from hereabouts.device.logs import log, without_secrets
from hereabouts.device.outputs import check_outputs, replacing
from hereabouts.device.settings import Settings, source_of
from hereabouts.device.sources import kinds
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.notes import read_note, write_note
from hereabouts.device.sources.recording import Video
from hereabouts.device.sources.writer import name_old_drafts, writing_video
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.names import clean_name, name_key
from hereabouts.models.vision.quality import QualityChecker
from hereabouts.models.vision.view import WorkingView, shrunk

_NOT_IN_FILE_NAMES = '/\\:*?"<>|'  # on any system that the clip may be copied to


def record_clip(
    name: str,
    folder: Path,
    settings: Settings,
    seconds: float,
    countdown_s: float,
    open_camera: OpenCamera = open_camera,
) -> Path:
    """Save a clip, its camera note and a still, and return the clip's path.

    Once the clip has begun it is kept, whatever ends it.
    """
    if not seconds > 0:
        raise HereaboutsError(f"A clip cannot last {seconds} seconds. Try --seconds 10.")
    if Path(name).suffix.lower() == ".mp4":
        name = name[: -len(".mp4")]
    name = clean_name(name, "record")
    if set(name) & set(_NOT_IN_FILE_NAMES) or kinds.is_stray(Path(name)):
        raise HereaboutsError(
            f"{name!r} cannot name a clip. Leave out {_NOT_IN_FILE_NAMES} and any leading dot."
        )
    name_old_drafts(folder)
    with camera_frames(settings, open_camera) as shots:
        still, note = next(shots)
        frames = (frame for frame, _ in shots)
        path = _unused_path(name, folder)
        still_path = path.with_name(path.stem + kinds.STILL_SUFFIX)
        check_outputs([path, still_path])
        if note:
            _check_like_the_others(note, without_secrets(source_of(settings)), folder)
        last = still = _count_down(still, frames, countdown_s)
        with writing_video(path, SHARED_FPS, in_place=True) as add:
            add(still)
            try:
                if note:  # first, so that a clip which a power cut ends has its note
                    write_note(path, note)
                with replacing(still_path) as draft:
                    draft.write_bytes(cv2.imencode(".jpg", still.image)[1].tobytes())
                log.info("Recording for %g s. Look around as you would when here.", seconds)
                for frame in frames:
                    if frame.t - still.t > seconds - 0.5 / SHARED_FPS:
                        break
                    add(last := frame)
            except KeyboardInterrupt:
                pass
            except HereaboutsError as error:
                log.warning("The clip ends early, after %.1f s. %s", last.t - still.t, error)
    log.info("Saved %s. To check the aim, look at %s.", path, still_path)
    if fault := _fault(Video(path)):
        log.warning("%s: %s, after deleting this one.", path, fault)
    else:
        log.info("It is bright and sharp enough.")
    return path


def _count_down(frame: Frame, frames: Iterator[Frame], seconds: float) -> Frame:
    """Return the first frame after a countdown, during which the exposure settles."""
    first_t, announced = frame.t, 0
    while (left := math.ceil(seconds - (frame.t - first_t))) > 0:
        if left != announced:
            log.info("%d...", left)
            announced = left
        frame = next(frames)
    return frame


def _fault(clip: Video) -> str | None:
    """Judge the start of a clip as enrolment will. The lens matters little to that."""
    view = WorkingView(Lens.from_fov(clip.size, (clip.note and clip.note.fov_deg) or 120))
    frames = islice(clip.frames(max_fps=2), 60)
    return QualityChecker(view).fault([shrunk(frame.image, view.size) for frame in frames])


def _unused_path(name: str, folder: Path) -> Path:
    """Return NAME.mp4 for a place's first clip, and NAME/2.mp4 and so on for later ones."""
    entries = kinds.listing(folder) if folder.exists() else []
    spellings = (entry.name if entry.is_dir() else entry.stem for entry in entries)
    known = next((text for text in spellings if name_key(text) == name_key(name)), None)
    if known is None:
        return folder / f"{name}.mp4"
    return next(path for n in count(2) if not (path := folder / known / f"{n}.mp4").exists())


def _check_like_the_others(note: CameraNote, source: str, folder: Path) -> None:
    for clip in kinds.listing(folder) if folder.exists() else []:
        if kinds.is_video(clip) and (earlier := read_note(clip)):
            earlier.check_same(note, clip, source)
