"""What to tell the user about poor clips, places that look alike, and what a home loses."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hereabouts.device.sources.recording import Photos
from hereabouts.export.clips import Clip, own_place
from hereabouts.models.bundle import Manifest
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import name_key, spelled_as

_SHORT_BELOW_S = 5.0
_FEW_PHOTOS_BELOW = 5
_MOST_PAIRS_NAMED = 10


def advice_on_clips(clips: Sequence[Clip], faults: Sequence[str]) -> list[str]:
    advice, clips_of_place = [], Counter(clip.place for clip in clips)
    if len(clips_of_place) == 1:
        advice.append(
            f"{clips[0].place} is the only place, so rooms like it may be taken for it. "
            "Add a clip of one of those, as a place or as elsewhere."
        )
    for clip, fault in zip(clips, faults, strict=True):
        path = clip.recording.path
        if fault:
            advice.append(f"{path}: {fault}.")
        if clips_of_place[clip.place] > 1 or clip.place == ELSEWHERE:
            continue
        if isinstance(clip.recording, Photos):
            if len(clip.files) < _FEW_PHOTOS_BELOW:
                advice.append(f"{path}: has too few photos. Take ten or more, facing all ways.")
        elif clip.duration_s < _SHORT_BELOW_S:
            advice.append(
                f"{path}: is too short, with {clip.duration_s:.1f} s of {clip.place}. "
                "Record about 10 s, looking all around."
            )
    return advice


def losses(before: Manifest, now: Manifest, folder: Path, clips: Sequence[Clip]) -> list[str]:
    """Name each place and object that the home had and no longer has, with the cause."""
    labelled = {
        name_key(own_place(folder, clip.recording.path)): clip.recording.path
        for clip in clips
        if clip.stretches_s
    }
    lines = []
    for kind, old, new in (
        ("place", before.places, now.places),
        ("object", before.objects, now.objects),
    ):
        for name in (name for name in old if name not in new):
            if respelled := spelled_as(name, new):
                cause = f"it is now spelled {respelled}. Change any automation that names it"
            elif kind == "object":
                cause = f"nothing in {folder} marks it"
            elif path := labelled.get(name_key(name)):
                cause = (
                    f"{path} has a table, so only its labelled stretches are learned. "
                    f"Label some of it {name}, or remove the table, and enrol again"
                )
            else:
                cause = f"no clip or label in {folder} has that name"
            lines.append(f"The home no longer has the {kind} {name}: {cause}.")
    return lines


def advice_on_pairs(names: Sequence[str], pairs: Sequence[tuple[int, int]]) -> list[str]:
    return [
        f"{names[a]} and {names[b]} look alike and may be confused. "
        "Record what differs between them, or make them one place."
        for a, b in pairs[:_MOST_PAIRS_NAMED]
    ]
