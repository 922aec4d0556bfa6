"""What to tell the user about poor clips, and about places that look alike."""

from collections import Counter
from collections.abc import Sequence

from hereabouts.device.sources.recording import Photos
from hereabouts.export.clips import Clip
from hereabouts.models.events import ELSEWHERE

_SHORT_BELOW_S = 5.0
_FEW_PHOTOS_BELOW = 5
_MOST_PAIRS_NAMED = 10


def advice_on_clips(clips: Sequence[Clip], faults: Sequence[str]) -> list[str]:
    advice, clips_of_place = [], Counter(clip.place for clip in clips)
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


def advice_on_pairs(names: Sequence[str], pairs: Sequence[tuple[int, int]]) -> list[str]:
    """`pairs` are indices of classes; one past `names` is a lone place's decoy."""
    return [
        f"{names[a]} and {names[b]} look alike and may be confused. "
        "Record what differs between them, or make them one place."
        for a, b in pairs[:_MOST_PAIRS_NAMED]
        if b < len(names)
    ]
