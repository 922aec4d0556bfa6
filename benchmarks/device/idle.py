"""The whole loop's CPU, in real time, with a moving head, a still one, and paused.

python -m benchmarks.device.idle
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.device.day import Activity, Day, house_bundle
from hereabouts.device.control.pause import Pause
from hereabouts.device.loop import Parts, steps
from hereabouts.device.settings import Settings
from tests.mosquitto import Mosquitto

SETTLE_S, MEASURE_S = 4.5, 12


def main() -> None:
    with tempfile.TemporaryDirectory() as name, Mosquitto(folder := Path(name)) as broker:
        day, bundle = Day(), house_bundle(folder)
        threadpool_limits(1)  # as `run` does
        settings = Settings(bundle=bundle, source=0, mqtt=broker.url, state_dir=folder)
        with closing(steps(settings, parts=Parts(lambda _: day))) as turns:

            def cpu_share(seconds: float) -> float:
                start_s, cpu_s = time.monotonic(), time.process_time()
                while time.monotonic() < start_s + seconds:
                    next(turns)
                return (time.process_time() - cpu_s) / (time.monotonic() - start_s)

            shares = {}
            states: dict[str, Activity] = {"moving": "moving", "still": "still", "paused": "moving"}
            for state, day.activity in states.items():
                if state == "paused":
                    Pause(folder).pause()
                cpu_share(SETTLE_S)
                shares[state] = cpu_share(MEASURE_S)
    print("| Wearer | Share of one core | Against moving |\n|---|---|---|")
    for state, share in shares.items():
        print(f"| {state} | {share:.2%} | {share / shares['moving']:.2f} |")


if __name__ == "__main__":
    main()
