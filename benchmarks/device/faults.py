"""Inject faults into running devices, and time their way back to the truth.

    python -m benchmarks.device.faults [--count 175] [--lanes 10]

Each lane has a Mosquitto, a subscriber and a device process with the loop's real timing. During
each fault the wearer walks through one place to another and reaches for something. Linux only.
"""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hereabouts.device.bundle_file import write_bundle
from hereabouts.device.mqtt.link import FRESH_S
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.errors import HereaboutsError
from tests.device import rig
from tests.mosquitto import Mosquitto, Subscriber, eventually

PLACES = tuple(f"room {index}" for index in range(5))
PLACE, ONLINE, NEXT = (f"hereabouts/anna/{t}" for t in ("place", "availability", "next_object"))
RESTART_S = 1  # as in the systemd unit
TARGET_S = 5


class Lane:
    def __init__(self, folder: Path, broker: Mosquitto, heard: Subscriber, seed: int) -> None:
        self.folder, self.broker, self.heard = folder, broker, heard
        self.random = random.Random(seed)
        self.kept = folder / "state" / "last-good.zip"
        self.walked: list[tuple[float, str]] = []
        self.reached_s: dict[str, float] = {}
        self.damaged = 0
        (folder / "settings.toml").write_text(
            f'name = "anna"\nbundle = "home.zip"\nstate_dir = "state"\nmqtt = "{broker.url}"\n'
        )
        self.new_bundle()
        self.walked.append((time.monotonic(), PLACES[0]))
        self.start()

    def start(self) -> None:
        command = [
            sys.executable,
            "-m",
            "benchmarks.device.wearable",
            str(self.folder / "settings.toml"),
        ]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.tell(place=self.walked[-1][1])

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def tell(self, **changes: Any) -> None:
        if self.process.poll() is None:
            print(json.dumps(changes), file=self.process.stdin, flush=True)

    def new_bundle(self, megabytes: int = 0) -> None:
        weights = self.random.randbytes(megabytes * 2**20 + 8)
        write_bundle(Bundle(rig.manifest(PLACES), {"weights": weights}), self.folder / "home.zip")

    def walk(self, reach: bool) -> None:
        place = PLACES[len(self.walked) % len(PLACES)]
        self.walked.append((time.monotonic(), place))
        self.tell(place=place)
        if reach:
            name = f"thing {len(self.reached_s)}"
            self.reached_s[name] = time.monotonic()
            self.tell(reaching=[name])

    def is_right(self) -> bool:
        return (self.heard.latest(PLACE), self.heard.latest(ONLINE)) == (
            self.walked[-1][1],
            "online",
        )

    def count_harm(self) -> dict[str, int]:
        """Count, and forget, what was heard more than a moment after it stopped being true."""
        slack_s = FRESH_S + 0.5  # for the frame period, on a machine that every lane shares
        harm = dict.fromkeys(("stale states", "late events", "damaged files"), 0)
        for topic, payload, _, at_s in self.heard.messages:
            if topic == PLACE and payload != "None":
                since = max(
                    i for i, (t, _) in enumerate(self.walked) if t < at_s - slack_s or not i
                )
                harm["stale states"] += payload not in [place for _, place in self.walked[since:]]
            elif topic == NEXT:
                harm["late events"] += (
                    at_s > self.reached_s[json.loads(payload)["event_type"]] + slack_s
                )
        latest = {message.topic: message for message in self.heard.messages}
        self.heard.messages[:] = [latest[topic] for topic in (PLACE, ONLINE) if topic in latest]
        drafts = list(self.kept.parent.glob(".*"))
        harm["damaged files"] = self.damaged + (not is_whole(self.kept)) + len(drafts)
        self.damaged = 0
        return harm


def is_whole(path: Path) -> bool:
    try:
        return bool(read_bundle(path))
    except HereaboutsError:
        return False


@contextmanager
def broker_killed(lane: Lane) -> Iterator[None]:
    lane.broker.kill()
    yield
    lane.broker.start()


@contextmanager
def broker_silent(lane: Lane) -> Iterator[None]:
    lane.broker.freeze()
    yield
    lane.broker.thaw()


@contextmanager
def home_assistant_restarted(lane: Lane) -> Iterator[None]:
    lane.heard.client.unsubscribe("#")
    lane.heard.messages.clear()
    yield
    lane.heard.client.subscribe("#")
    lane.heard.publish("homeassistant/status", "online")


@contextmanager
def camera_hung(lane: Lane) -> Iterator[None]:
    lane.tell(hung=True)
    yield
    lane.tell(hung=False)


@contextmanager
def camera_gone(lane: Lane) -> Iterator[None]:
    lane.tell(plugged=False)
    yield
    lane.tell(plugged=True)


@contextmanager
def killed_while_writing(lane: Lane) -> Iterator[None]:
    lane.new_bundle(megabytes=3)
    eventually(lambda: list(lane.kept.parent.glob(".*draft*")))
    lane.kill()
    lane.damaged += not is_whole(lane.kept)  # before a restart can write it again
    lane.new_bundle()
    yield
    lane.start()


@contextmanager
def disk_full(lane: Lane) -> Iterator[None]:
    resource.prlimit(lane.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    lane.new_bundle()
    yield
    resource.prlimit(lane.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


FAULTS: list[Callable[[Lane], Any]] = [
    *(broker_killed, broker_silent, home_assistant_restarted, camera_hung, camera_gone),
    *(killed_while_writing, disk_full),
]
Result = tuple[str, float, dict[str, int]]


def run_lane(seed: int, faults: list[Callable[[Lane], Any]]) -> list[Result]:
    results = []
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:  # noqa: SIM117
        with Subscriber(broker.port) as heard:
            lane = Lane(Path(name), broker, heard, seed)
            try:
                eventually(lambda: lane.is_right() and lane.kept.exists(), 60)
                lane.count_harm()
                for fault in faults:
                    # One in ten outlasts the keep-alive and every time-out.
                    lasting_s = 20 if lane.random.random() < 0.1 else lane.random.uniform(2, 4)
                    with fault(lane):
                        time.sleep(0.2)
                        # What a camera that gives no frames does not see is no event.
                        lane.walk(reach=fault not in (camera_hung, camera_gone))
                        time.sleep(0.2)
                        lane.walk(reach=False)
                        time.sleep(lasting_s - 0.4)
                    cleared_s = time.monotonic()
                    while not lane.is_right() and time.monotonic() < cleared_s + 30:
                        time.sleep(0.01)
                    taken_s = time.monotonic() - cleared_s
                    taken_s += RESTART_S * (fault is killed_while_writing)
                    time.sleep(0.5)  # for stragglers
                    results.append((fault.__name__.replace("_", " "), taken_s, lane.count_harm()))
            finally:
                lane.kill()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=175)
    parser.add_argument("--lanes", type=int, default=10)
    options = parser.parse_args()
    plan = [FAULTS[index % len(FAULTS)] for index in range(options.count)]
    random.Random(0).shuffle(plan)
    lanes = range(options.lanes)
    with ThreadPoolExecutor(options.lanes) as pool:
        done = pool.map(run_lane, lanes, [plan[lane :: options.lanes] for lane in lanes])
        results = [result for lane in done for result in lane]
    times_s: dict[str, list[float]] = defaultdict(list)
    for name, taken_s, _ in results:
        times_s[name].append(taken_s)
    print("| Fault | Injected | Median recovery | Slowest |\n|---|---|---|---|")
    for name, taken in sorted(times_s.items()):
        print(f"| {name} | {len(taken)} | {statistics.median(taken):.1f} s | {max(taken):.1f} s |")
    harm = {kind: sum(result[2][kind] for result in results) for kind in results[0][2]}
    harm[f"slower than {TARGET_S} s"] = sum(taken_s > TARGET_S for _, taken_s, _ in results)
    print(", ".join(f"{number} {kind}" for kind, number in harm.items()))
    for name, _, found in results:
        if any(found.values()):
            print(name, found)
    sys.exit(any(harm.values()))


if __name__ == "__main__":
    main()
