"""A mistake and the lesson that mends it, through the teacher that a device runs."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from hereabouts.demo.wearer import LATER
from hereabouts.device.control.commands import Command
from hereabouts.device.sources.frame import Frame
from hereabouts.device.teaching.store import Store
from hereabouts.device.teaching.teacher import Teacher
from hereabouts.export.labels import Segment, clock, segments_of
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import PlaceEvent
from hereabouts.models.recogniser import Recogniser

TAUGHT_AT_S, TAUGHT = 11.0, "study"


def answers_to(
    frames: Sequence[Frame], bundle: Bundle, taught: bool, say: Callable[[str], None]
) -> list[Segment]:
    """Play the later walk, on which the wearer may say once where they are."""
    answers, now_s, due = [], 0.0, taught

    def show(who: str, text: str | None) -> None:
        say(f"     {clock(now_s)}  {who:<7} {text}")

    with tempfile.TemporaryDirectory() as state:
        store = Store(Path(state, "lessons"))
        teacher = Teacher(Recogniser(bundle), store, lambda said: show("lesson", said.text))
        with closing(teacher):
            for frame in frames:
                now_s = frame.t
                for event in teacher.play(frame):
                    if isinstance(event, PlaceEvent):
                        answers.append((event.t, event.place))
                        show("place", event.place)
                if due and now_s >= TAUGHT_AT_S:
                    show("wearer", f"hereabouts teach {TAUGHT}")
                    teacher.obey(now_s, Command("teach", TAUGHT))
                    due = False
    return segments_of(answers, LATER.duration_s)
