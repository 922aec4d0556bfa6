"""What each edit on the marking page does to a table.

An edit that could mean two things, of which one loses work, raises a `Question` instead. The page
puts it to the user, and sends the edit again with the answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from hereabouts.export.labels import Segment, labels_in
from hereabouts.export.objects.marks import Mark, cells_of
from hereabouts.export.tables import Row, Table
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Box
from hereabouts.models.objects.boxes import from_corner, overlaps

_SAME_THING_IOU = 0.5
_MOST_NAMED = 5


class Edit(Struct, frozen=True):
    clip: str
    name: str
    t: float
    box: Box | None = None  # of a mark; None says that the object is not in the frame
    end_s: float = 0.0  # of a stretch
    answer: str | None = None  # to the question that this edit raised


@dataclass
class Question(Exception):
    text: str
    answers: dict[str, str]  # the words of each one's button


def put_mark(
    table: Table, new: Mark, rivals: Sequence[tuple[Mark, Row]], answer: str | None
) -> None:
    """Add a mark. `rivals` are those of its name in its frame."""
    boxes = [(from_corner(old.box), row) for old, row in rivals if old.box]
    if boxes and not new.box:
        raise HereaboutsError(f"{new.name} is marked in this frame. Remove that mark first.")
    yielding = [row for old, row in rivals if not old.box]
    if boxes and new.box:
        shares = [float(overlaps(box, from_corner(new.box))) for box, _ in boxes]
        if max(shares) >= _SAME_THING_IOU and answer not in ("both", "replace"):
            raise Question(
                f"This box covers much the same as another {new.name} in this frame.",
                {"both": "Keep both", "replace": "Replace the old box"},
            )
        if answer == "replace":
            yielding.append(boxes[shares.index(max(shares))][1])
    if not yielding:
        table.add(cells_of(new))
    for row in yielding:  # the user's own cells pass to the new mark
        table.change(row, cells_of(new))


def rest_of(whole: Segment, new: Segment, answer: str | None) -> list[Segment]:
    """Return what else to label, when a clip that was all one place gets its first label."""
    ends = (whole.start_s, new.start_s), (new.end_s, whole.end_s)
    rest = [Segment(start_s, end_s, whole.place) for start_s, end_s in ends if start_s < end_s]
    if rest and answer not in ("stays", "walk"):
        raise Question(
            f"With no labels, all of this clip is learned as “{whole.place}”. "
            "Once it has labels, only they count. What is the rest of it?",
            {"stays": f"It is still {whole.place}", "walk": "It is a walk: leave it unlabelled"},
        )
    return rest if answer == "stays" else []


def put_label(table: Table, new: Segment, answer: str | None) -> None:
    """Label a stretch, cutting into the ones that it overlaps."""
    labels = labels_in(table.rows)
    met = [(old, row) for old, row in labels if old.start_s < new.end_s and new.start_s < old.end_s]
    lost = [f"{old.place}, {span(old)}" for old, _ in met if old.place and _covers(new, old)]
    if lost and answer != "replace":
        more = f"; and {len(lost) - _MOST_NAMED} more" if len(lost) > _MOST_NAMED else ""
        raise Question(
            f"{new.place}, {span(new)}, would replace {'; '.join(lost[:_MOST_NAMED])}{more}.",
            {"replace": f"Replace {len(lost)} stretches" if lost[1:] else "Replace it"},
        )
    if len(met) == 1 and _covers(new, met[0][0]):  # the user's own cells pass to the new label
        table.change(met[0][1], _cells(new))
        return
    for old, row in met:
        table.remove(row)
        if old.start_s < new.start_s:
            table.add_copy(row, {"end": new.start_s})
    table.add(_cells(new), at=next((row for old, row in labels if new.end_s < old.end_s), None))
    for old, row in met:
        if new.end_s < old.end_s:
            table.add_copy(row, {"start": new.end_s})


def span(segment: Segment) -> str:
    return f"{segment.start_s:.1f} s to {segment.end_s:.1f} s"


def _covers(new: Segment, old: Segment) -> bool:
    return new.start_s <= old.start_s and old.end_s <= new.end_s


def _cells(segment: Segment) -> dict[str, object]:
    return {"start": segment.start_s, "end": segment.end_s, "place": segment.place}
