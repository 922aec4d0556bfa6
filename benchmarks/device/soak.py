"""A day of frames through the live loop, as fast as it takes them, watching for leaks.

    python -m benchmarks.device.soak [--hours 24]

Each hour is a third moving, a third still and a third on a table, and ends with a pause, a new
bundle and a restart of the broker. Linux only.
"""

import argparse
import re
import statistics
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import get_args

from threadpoolctl import threadpool_limits

from benchmarks.device.day import Activity, Day, house_bundle
from hereabouts.cli.commands._device import give_memory_back
from hereabouts.device.control.pause import Pause
from hereabouts.device.loop import Parts, steps
from hereabouts.device.settings import Settings
from hereabouts.models.arrays import Image
from tests.mosquitto import Mosquitto

FLAT_MB = 5


class FastDay(Day):
    """Gives the next frame as soon as the loop has taken the last."""

    def __init__(self) -> None:
        super().__init__()
        self.taken = threading.Event()

    def wait(self) -> None:
        self.taken.wait(0.1)

    def retrieve(self) -> Image:
        self.taken.clear()
        return super().retrieve()


def usage() -> tuple[float, int]:
    (kb,) = re.findall(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kb) / 1024, len(list(Path("/proc/self/fd").iterdir()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24, help="at least 4")
    hours = parser.parse_args().hours
    give_memory_back()  # as `run` does
    readings = []
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker:
        day, bundle, pause = FastDay(), house_bundle(folder), Pause(folder)
        threadpool_limits(1)  # as `run` does
        settings = Settings(bundle=bundle, source=0, mqtt=broker.url, state_dir=folder)
        print("| Hour | Frames | Events | Memory, MB | Descriptors |\n|---|---|---|---|---|")
        with closing(steps(settings, service=True, parts=Parts(lambda _: day))) as turns:
            for hour in range(1, hours + 1):
                frames = events = 0
                for day.activity in get_args(Activity)[::-1]:
                    end_s = day.t + 1200
                    while day.t < end_s:
                        step = next(turns)
                        frames, events = frames + bool(step.frame), events + len(step.events)
                        day.taken.set()
                readings.append(usage())
                print("| {} | {} | {} | {:.1f} | {} |".format(hour, frames, events, *readings[-1]))
                pause.pause()
                bundle.touch()
                broker.kill()
                broker.start()
                end_s = time.monotonic() + 2
                while time.monotonic() < end_s:
                    next(turns)
                pause.resume()
    # What the allocator keeps after a new bundle varies, so compare medians.
    memory_mb, descriptors = zip(*readings[1:], strict=True)
    third = len(memory_mb) // 3
    growth_mb = statistics.median(memory_mb[-third:]) - statistics.median(memory_mb[:third])
    print(
        f"After the first hour: {min(memory_mb):.0f} to {max(memory_mb):.0f} MB, {growth_mb:+.1f} "
        f"from the first third to the last; {min(descriptors)} to {max(descriptors)} descriptors"
    )
    sys.exit(growth_mb > FLAT_MB or max(descriptors) > readings[0][1])


if __name__ == "__main__":
    main()
