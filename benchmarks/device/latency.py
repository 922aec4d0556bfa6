"""From a decision in the loop to a subscriber, through Mosquitto on loopback.

python -m benchmarks.device.latency
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from hereabouts.device.loop import Parts, steps
from hereabouts.device.settings import Settings
from tests.device import rig
from tests.mosquitto import Mosquitto, Subscriber

CHANGES = 1000
PLACES = ("desk", "sink")


def main() -> None:
    world, decided_s, delays_ms = rig.World(), [], []

    class Timed(rig.Scripted):
        def see(self, t: float, image: Any) -> Any:
            events = super().see(t, image)
            decided_s.append(time.monotonic())
            return events

    parts = Parts(world.open_camera, lambda bundle, *_: Timed(bundle, world))  # type: ignore[arg-type, return-value]
    with (
        tempfile.TemporaryDirectory() as name,
        Mosquitto(folder := Path(name)) as broker,
        Subscriber(broker.port, "hereabouts/anna/place") as heard,
    ):
        bundle = rig.save_bundle(folder / "home.zip", PLACES)
        settings = Settings(
            name="anna", bundle=bundle, source=0, fps=60, mqtt=broker.url, state_dir=folder
        )
        with closing(steps(settings, parts=parts)) as turns:
            for change in range(CHANGES + 1):
                world.place = PLACES[change % 2]
                decided_s.clear()
                while not (arrival := [m for m in heard.messages if m.payload == world.place]):
                    next(turns)
                delays_ms.append(1000 * (arrival[0].at_s - decided_s[0]))
                heard.messages.clear()
    median, p99, worst = np.percentile(delays_ms[1:], [50, 99, 100])  # the first has to connect
    print(f"{CHANGES} changes: median {median:.2f} ms, 99% {p99:.2f} ms, slowest {worst:.2f} ms")


if __name__ == "__main__":
    main()
