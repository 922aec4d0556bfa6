"""Long jobs: spread over cores, with bars on standard error for a person watching it."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits
from tqdm import tqdm

T = TypeVar("T")
R = TypeVar("R")
_MOST_THREADS = 6  # past this, Python's own share of the work is the limit


def progress(items: Iterable[T], task: str, unit: str, **options: Any) -> Iterable[T]:
    return tqdm(items, task, unit=unit, disable=None, leave=False, **options)


def on_all_cores(work: Callable[[T], R], items: Sequence[T], task: str) -> list[R]:
    """Map over items in threads, which decoding and the networks leave free to run."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        with threadpool_limits(1):
            return list(progress(pool.map(work, items), task, "file", total=len(items)))
    finally:
        pool.shutdown(cancel_futures=True)
