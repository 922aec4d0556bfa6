"""The time and memory of a service that starts with no bundle, until it asks for its first place.

python -m benchmarks.device.first_start
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from benchmarks.device.day import HOUSE
from hereabouts.device.network.weights import find_weights
from hereabouts.device.teaching.sentences import FIRST_PLACE
from tests.mosquitto import Mosquitto, Subscriber

LONGEST_S = 300


def family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [pid, *(int(child) for path in lists for child in path.read_text().split())]


def resident_mb(pids: list[int]) -> float:
    """Add up the processes' own pages, and count once those of a file that several have mapped."""
    own_kb = 0
    mapped_kb: dict[tuple[str, str], int] = {}
    mapping = r"(?ms)^\S+-\S+ \S+ (\S+) \S+ (\d+).*?^Rss: +(\d+).*?^Anonymous: +(\d+)"
    for pid in pids:
        for offset, inode, resident, own in re.findall(
            mapping, Path(f"/proc/{pid}/smaps").read_text()
        ):
            own_kb += int(own)
            before = mapped_kb.get((inode, offset), 0)
            mapped_kb[inode, offset] = max(before, int(resident) - int(own))
    return (own_kb + sum(mapped_kb.values())) * 1024 / 1e6


def start(folder: Path, weights: Path | None) -> str:
    """Return the cells of a row."""
    environment = os.environ | {
        "HEREABOUTS_STATE_DIR": str(folder),
        "HEREABOUTS_WEIGHTS": str(weights or ""),
        "HF_HUB_CACHE": str(folder / "hub"),
    }
    with Mosquitto(folder) as broker, Subscriber(broker.port) as heard:
        command = [sys.executable, "-c", "from hereabouts.cli.main import main; main()", "run"]
        command += ["--source", str(HOUSE / "walks" / "downstairs_a.mp4"), "--replay"]
        command += ["--name", "anna", "--mqtt", broker.url]
        start_s, peak_mb = time.monotonic(), 0.0
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as service:
            try:
                while heard.latest("hereabouts/anna/lesson") != FIRST_PLACE:
                    if service.poll() is not None or time.monotonic() > start_s + LONGEST_S:
                        sys.exit("The service never asked for a place.")
                    with suppress(OSError):  # the builder has just ended
                        peak_mb = max(peak_mb, resident_mb(family(service.pid)))
                    time.sleep(0.02)
                ready_s, ready_mb = time.monotonic() - start_s, resident_mb([service.pid])
            finally:
                service.terminate()
            usage = os.wait4(service.pid, 0)[2]
    cpu_s = usage.ru_utime + usage.ru_stime
    return f"{ready_s:.1f} | {cpu_s:.1f} | {max(peak_mb, ready_mb):.0f} | {ready_mb:.0f}"


def main() -> None:
    print("| Start | Seconds | CPU seconds | Peak MB | MB when ready |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        print(f"| The first, with the weights installed | {start(Path(one), find_weights())} |")
        print(f"| The first, downloading them | {start(Path(other), None)} |")
        print(f"| A later one | {start(Path(one), None)} |")


if __name__ == "__main__":
    main()
