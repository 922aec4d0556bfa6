"""The frames that a lesson is made of. They are only ever in memory."""

import math
from collections import deque
from collections.abc import Callable

from hereabouts.models.places.learner import FRAMES_PER_S
from hereabouts.models.places.tutor import Kept

LOOK_AROUND_S = 10.0
RECENT_S = 5.0
SHORTEST_S = 2.0  # a tap on arriving waits until this much has been seen


class Footage:
    """The last few seconds, or else all since `hold`, at no more than the learner's rate."""

    def __init__(self) -> None:
        self._frames: deque[tuple[float, Kept]] = deque()
        self._holding = False
        self.due_s = -math.inf  # when the next frame is wanted

    def __len__(self) -> int:
        return len(self._frames)

    def add(self, t: float, keep: Callable[[], Kept]) -> None:
        if t >= self.due_s:
            self._frames.append((t, keep()))
            # Keep to the beat, but after a gap do not hurry to catch up.
            self.due_s = max(self.due_s + 1 / FRAMES_PER_S, t + 0.5 / FRAMES_PER_S)

    def age(self, t: float) -> None:
        while self._frames and not self._holding and self._frames[0][0] < t - RECENT_S:
            self._frames.popleft()

    def hold(self, t: float) -> float:
        """Let no frame go until `take`, and return the time of the first."""
        self._holding = True
        return self._frames[0][0] if self._frames else t

    def take(self) -> list[Kept]:
        frames, self._holding = [frame for _, frame in self._frames], False
        self._frames.clear()
        return frames
