"""Keep numpy's linear algebra on one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController

_lock = threading.Lock()
_entries: list[list[int]] = []  # the counts that each user found; the first are the true ones


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """After even a small product, idle BLAS threads spin for longer than the wait for a frame.

    The setting is the whole process's, so it is given back only by the last thread to leave.
    """
    # `ThreadpoolController.limit` does the same, but gathers a costly report each time.
    with _lock:
        _entries.append([library.get_num_threads() for library in _libraries()])
        for library in _libraries():
            library.set_num_threads(1)
    try:
        yield
    finally:
        with _lock:
            for library, threads in zip(_libraries(), _entries.pop(), strict=True):
                library.set_num_threads(threads)


@cache
def _libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
