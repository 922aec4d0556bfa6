"""Run slow work on frames at its own rate."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

from hereabouts.models.arrays import Image

Result = TypeVar("Result")


class Paced(Generic[Result]):
    """Work on one frame in each period of capture time.

    With a live camera the work runs in a thread and nothing waits for it. With a file it is done
    on the spot, so that the answers do not depend on the machine's speed.
    """

    def __init__(self, work: Callable[[Image], Result], period_s: float, live: bool) -> None:
        self._work, self._period_s = work, period_s
        self._worker = ThreadPoolExecutor(1) if live else None
        self._job: Future[Result] | None = None
        self._wanted = True
        self.started_s = -float("inf")  # the capture time of the frame last taken

    def offer(self, t: float, image: Image) -> Result | None:
        """Return the result for the frame of `started_s` if it has just come, else None."""
        if self._job is not None:
            if not self._job.done():
                return None
            job, self._job = self._job, None
            if self._wanted:
                return job.result()
        if t - self.started_s < self._period_s - 1e-6:
            return None
        self.started_s, self._wanted = t, True
        if self._worker is None:
            return self._work(image)
        self._job = self._worker.submit(self._work, image.copy())
        return None

    def forget(self) -> None:
        """Drop the result of any work in progress."""
        self._wanted = False
