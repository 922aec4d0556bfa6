"""Time several things side by side."""

import time
from collections.abc import Callable, Mapping
from statistics import median


def cpu_s(tasks: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return each task's median CPU time, taking turns so that all meet the same conditions."""
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, task in tasks.items():
            start = time.process_time()
            task()
            times[name].append(time.process_time() - start)
    return {name: median(values) for name, values in times.items()}
