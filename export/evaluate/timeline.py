"""Answers over time, as a picture."""

import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MultipleLocator

from hereabouts.device.outputs import SIGNATURE, write_outputs
from hereabouts.export.labels import Segment, clock
from hereabouts.models.events import ELSEWHERE

_TICKS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400)
_UNNAMED = {ELSEWHERE: "#b9bec4", None: "#ffffff"}

log = logging.getLogger(__name__)


def colours(places: Sequence[str]) -> dict[str | None, str]:
    """Return a colour for every answer; grey is kept for `elsewhere`."""
    shades = [to_hex(colormaps["tab20"](i)) for i in (*range(0, 20, 2), *range(1, 20, 2))]
    shades = [shade for shade in shades if shade[1:3] != shade[3:5]]
    return {place: shades[i % len(shades)] for i, place in enumerate(places)} | _UNNAMED


def draw_timeline(axes: Axes, rows: Mapping[str, Sequence[Segment]], places: Sequence[str]) -> None:
    """Draw a bar for each row, with a legend of the answers that occur."""
    colour = colours(places)
    for index, segments in enumerate(rows.values()):
        spans = [(s.start_s, s.end_s - s.start_s) for s in segments]
        axes.broken_barh(spans, (index - 0.4, 0.8), facecolors=[colour[s.place] for s in segments])
    axes.set_yticks(range(len(rows)), list(rows), parse_math=False)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.margins(x=0)
    step_s = next((s for s in _TICKS_S if axes.get_xlim()[1] <= 10 * s), 7 * 86400)
    axes.xaxis.set_major_locator(MultipleLocator(step_s))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: clock(seconds)))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    occurring = {segment.place for segments in rows.values() for segment in segments}
    shown = [place for place in colour if place in occurring]
    legend = axes.legend(
        [Patch(facecolor=colour[place], edgecolor="#888", linewidth=0.5) for place in shown],
        ["name"] * len(shown),  # it would leave out a name that starts with an underscore
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=2,
        ncols=6,
        frameon=False,
    )
    for text, place in zip(legend.get_texts(), shown, strict=True):
        text.set(text=place or "no answer", parse_math=False)


def timeline_figure(rows: Mapping[str, Sequence[Segment]], places: Sequence[str]) -> Figure:
    figure = Figure((11, 0.2 + 0.45 * len(rows)))
    draw_timeline(figure.subplots(), rows, places)
    return figure


def picture_of(figure: Figure, kind: str) -> bytes:
    """Return a figure as png, pdf or svg. Only svg can show every script, in the viewer's fonts."""
    buffer = io.BytesIO()
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(record=True) as warned:
        warnings.filterwarnings("always", "Glyph")
        figure.savefig(
            buffer, format=kind, dpi=100, bbox_inches="tight", metadata={"Creator": SIGNATURE}
        )
    if kind != "svg" and any("Glyph" in str(warning.message) for warning in warned):
        log.warning("The picture's font lacks letters of some names. An .svg file shows them.")
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_outputs({path: picture_of(figure, path.suffix[1:].lower())})
