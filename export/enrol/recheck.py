"""Try a changed home on the labelled walks at hand, beside the home as it was."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from hereabouts.export.bundles.export import for_device
from hereabouts.export.clips import Clip
from hereabouts.export.evaluate.scores import Figures, Walk, score
from hereabouts.export.evaluate.segment import open_for
from hereabouts.export.evaluate.walks import labels_for, live_answers, walks_in
from hereabouts.export.labels import table_of
from hereabouts.export.progress import on_all_cores
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.landmarks.tie_breaker import LANDMARKS
from hereabouts.models.places.memory import MEMORIES

_WORSE_BY = 0.02
_FPS = 10


def walks_to_check(folder: Path, clips: Sequence[Clip], named: Path | None) -> dict[Path, Path]:
    """Return the table of each walk in the named folder, or else among and beside the clips."""
    if named:
        if not (named.is_dir() and (found := walks_in(named))):
            raise HereaboutsError(f"{named}: holds no labelled walk. Give NAME.mp4 with NAME.csv.")
        return found
    beside = folder.resolve().with_name("walks") if folder.resolve().name else folder
    taught = (clip.recording.path for clip in clips if clip.stretches_s)
    tables = {path: table for path in taught if (table := table_of(path))}
    return tables | (walks_in(beside) if beside.is_dir() and beside != folder.resolve() else {})


def compare_on_walks(before: Bundle, after: Bundle, tables: dict[Path, Path]) -> list[str]:
    """Return a line for each walk that got worse or could not be played, and one for them all."""
    same = all(before.parts.get(name) == after.parts.get(name) for name in (MEMORIES, LANDMARKS))
    if not tables or (same and before.manifest.places == after.manifest.places):
        return []
    bundles = [
        for_device(Bundle(structs.replace(home.manifest, objects=()), home.parts))
        for home in (before, after)
    ]

    def play(path: Path) -> tuple[list[Walk], list[Figures]] | HereaboutsError:
        try:
            walks = []
            for bundle in bundles:
                recording = open_for(bundle, path)
                labels = labels_for(bundle, tables[path], recording.duration_s, warn=False)
                walks.append(Walk(path, labels, live_answers(bundle, recording, _FPS)))
            return walks, [score([walk]) for walk in walks]
        except HereaboutsError as error:
            return error

    lines, played, worse = [], [], 0
    for path, result in zip(tables, on_all_cores(play, list(tables), "Checking"), strict=True):
        if isinstance(result, HereaboutsError):
            lines.append(f"{path}: is not checked. {result}")
            continue
        walks, (old, new) = result
        played.append(walks)
        if max(old.accuracy - new.accuracy, new.wrong_place - old.wrong_place) > _WORSE_BY:
            lines.append(f"{path}: got worse: {_change(old, new)}.")
            worse += 1
    if played:
        overall = _change(*(score(walks) for walks in zip(*played, strict=True)))
        verdict = (
            "Check the labels of what you added, or take it out" if worse else "None got worse"
        )
        lines.append(f"Labelled walks checked: {len(played)}; {overall}. {verdict}.")
    return lines


def _change(old: Figures, new: Figures) -> str:
    return (
        f"right {new.accuracy:.0%} of the time (was {old.accuracy:.0%}), "
        f"a wrong place {new.wrong_place:.0%} (was {old.wrong_place:.0%})"
    )
