"""Run a `hereabouts` command in its own process, and measure it. Linux only."""

import subprocess
import sys
import time
from dataclasses import dataclass

# The child reports on itself: a forked process's ru_maxrss starts at its parent's.
_MEASURED = """
import atexit, os, re, sys
from hereabouts.cli.main import main
output = os.dup(1)  # `run` turns descriptor 1 aside
peak = lambda: re.search(rb"VmHWM:\\s*(\\d+)", open("/proc/self/status", "rb").read())[1]
atexit.register(lambda: (sys.stdout.flush(), os.write(output, peak())))
main(sys.argv[1:])
"""


@dataclass(frozen=True)
class Cost:
    first_line_s: float
    wall_s: float
    peak_mb: float


def measured(*words: object) -> Cost:
    command, start = [sys.executable, "-c", _MEASURED, *map(str, words)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        lines = [child.stdout.readline()]
        first_line_s = time.perf_counter() - start
        lines += child.stdout.readlines()
    if child.returncode:
        sys.exit(f"Failed: hereabouts {' '.join(command[3:])}")
    return Cost(first_line_s, time.perf_counter() - start, int(lines[-1]) * 1024 / 1e6)
