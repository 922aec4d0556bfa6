"""Put figures and mistakes into words."""

from collections.abc import Callable, Sequence
from typing import Any

from hereabouts.export.evaluate.scores import (
    MARGIN_S,
    STEP_S,
    Confusion,
    Figures,
    Stretch,
    Walk,
    stretches,
)
from hereabouts.models.events import ELSEWHERE

_PERCENT = "{:.0%}".format
_ROWS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "accuracy": ("Right answer", _PERCENT),
    "wrong_place": ("Wrong place named", _PERCENT),
    "elsewhere_recall": ("Elsewhere found", _PERCENT),
    "changes_per_true_change": ("Changes for each true one", "{:.2f}".format),
    "false_changes_per_hour": ("False changes an hour", "{:.0f}".format),
    "median_delay_s": ("Median delay", "{:.1f} s".format),
    "frame_f1": ("Mean F1 by frame", "{:.2f}".format),
    "segment_f1": ("Mean F1 by segment", "{:.2f}".format),
    "scored_s": ("Time scored", "{:.0f} s".format),
}
_WORTH_ADVICE_S = 2.0
_LEAD_UP_S = 1.5


def figure_rows(figures: Figures) -> list[tuple[str, str]]:
    values = vars(figures)
    return [
        (title, "-" if values[key] is None else shown(values[key]))
        for key, (title, shown) in _ROWS.items()
    ]


def worst_mistakes(walks: Sequence[Walk], places: Sequence[str]) -> list[Stretch]:
    """Naming a wrong place switches the wrong lights, so it counts double."""
    wrong = [stretch for stretch in stretches(walks) if stretch.label != stretch.answer]
    return sorted(wrong, key=lambda stretch: -stretch.samples * (1 + (stretch.answer in places)))


def lesson_for(mistake: Stretch) -> tuple[float, float]:
    """Return the times to learn from: the mistake, and what led up to it in the same visit."""
    start_s, end_s = mistake.start_s, mistake.start_s + mistake.samples * STEP_S
    visit = next(each for each in mistake.walk.labels if each.start_s <= start_s < each.end_s)
    return max(start_s - _LEAD_UP_S, visit.start_s + MARGIN_S / 2), end_s


def what_to_record(counts: Confusion, most: int = 5) -> list[str]:
    """Return advice for the kinds of mistake that took the most time."""
    advice = []
    for (label, answer), samples in counts.most_common():
        took = f"{samples * STEP_S:.0f} s"
        if label == answer or samples * STEP_S < _WORTH_ADVICE_S:
            continue
        if answer is None:
            advice.append(f"No answer for {took} of {label}. Check the light and the camera's aim.")
        elif answer == ELSEWHERE:
            advice.append(
                f"{label} was not recognised for {took}. "
                "Add a clip from where you stood or sat, facing the same way."
            )
        elif label == ELSEWHERE:
            advice.append(
                f"Somewhere else was taken for {answer} for {took}. "
                "Record that spot as elsewhere, or as a place of its own."
            )
        else:
            advice.append(
                f"{label} was taken for {answer} for {took}. "
                f"Add a clip of {label} with the views that went wrong."
            )
    return advice[:most]
