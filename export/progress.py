"""Long jobs: spread over cores, with bars on standard error for a person watching it."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from contextvars import ContextVar
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 6  # past this, Python's own share of the work is the limit
_WAKE_EVERY_S = 0.2  # on Windows, Ctrl-C does not interrupt a wait
_abandoned: ContextVar[threading.Event] = ContextVar("abandoned")  # of this thread's job


def progress(items: Iterable[T], task: str, unit: str, **options: Any) -> Iterator[T]:
    return interruptible(tqdm(items, task, unit=unit, disable=None, leave=False, **options))


def interruptible(items: Iterable[T]) -> Iterator[T]:
    """Yield the items, unless this is work for an `on_all_cores` that has been given up."""
    abandoned = _abandoned.get(None)
    for item in items:
        if abandoned and abandoned.is_set():
            raise CancelledError
        yield item


def on_all_cores(
    work: Callable[[T], R], items: Sequence[T], task: str, unit: str = "file"
) -> list[R]:
    """Map over items in threads, which decoding and the networks leave free to run.

    Ctrl-C or an error ends the other threads at their next `interruptible` item.
    """
    abandoned = threading.Event()

    def start_thread() -> None:
        _abandoned.set(abandoned)
        threadpool_limits(1, "openmp")  # unlike BLAS, it has a limit for each thread

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS), initializer=start_thread)
    bar = tqdm(None, task, len(items), unit=unit, disable=None, leave=False)
    try:
        with bar, threadpool_limits(1):
            futures = [pool.submit(work, item) for item in items]
            pending = set(futures)
            while pending:
                done, pending = wait(pending, _WAKE_EVERY_S, FIRST_COMPLETED)
                for future in done:
                    future.result()
                    bar.update()
        return [future.result() for future in futures]
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
