"""Progress bars, on standard error and only for a person watching it."""

from collections.abc import Iterable
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], task: str, unit: str, **options: Any) -> Iterable[T]:
    return tqdm(items, task, unit=unit, disable=None, leave=False, **options)
