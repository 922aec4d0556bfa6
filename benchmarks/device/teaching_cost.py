"""How soon a new place answers, and the memory that teaching takes, in `hereabouts run` itself.

    python -m benchmarks.device.teaching_cost [SET_FOLDER]

The service has one core and a broker, starts with no bundle, and plays each clip as its camera.
Linux only.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from msgspec import structs

from benchmarks.data import DATA
from benchmarks.places.homes import fov_of
from hereabouts.device.control.shell import Shell
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.device.teaching.changes import MOST_LESSONS_IN_ALL
from hereabouts.device.teaching.footage import RECENT_S
from hereabouts.device.teaching.store import Store, digest_of
from hereabouts.models.places.memory import Memory
from tests.mosquitto import Mosquitto, eventually

_TAPS = 8
_FILLED_PLACE = 20  # lessons


class Service:
    def __init__(self, process: subprocess.Popen[bytes], config: Path) -> None:
        self._process, self.shell = process, Shell(config, None)
        self.answers: list[tuple[float, str | None]] = []
        threading.Thread(target=self._listen, daemon=True).start()
        eventually(lambda: any(place for _, place in self.answers), 300)

    def teach(self, place: str) -> tuple[float, float]:
        """Return when the frames had been gathered, and when they had been learned."""
        said = [(time.monotonic(), text) for text in self.shell.change("teach", place)]
        return next(at_s for at_s, text in said if text.startswith("Learning")), said[-1][0]

    def answered_s(self, place: str) -> float:
        return eventually(lambda: [at for at, said in self.answers if said == place], 60)[0]

    def megabytes(self, field: str = "VmHWM") -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) * 1024 / 1e6

    def _listen(self) -> None:
        assert self._process.stdout
        for line in os.fdopen(os.dup(self._process.stdout.fileno())):
            self.answers.append((time.monotonic(), json.loads(line).get("place")))


@contextmanager
def running(config: Path, clip: Path) -> Iterator[Service]:
    core = str(max(os.sched_getaffinity(0)))
    program = Path(sys.executable).with_name("hereabouts")
    words = ["taskset", "-c", core, program, "run", "--replay"]
    words += ["--config", config, "--source", clip]
    with subprocess.Popen([*map(str, words)], stdout=subprocess.PIPE) as process:
        try:
            yield Service(process, config)
        finally:
            process.terminate()
            process.wait()


def fill(store: Store, room_for: int) -> None:
    """Add places made of shuffled copies of a lesson, until the store is all but full."""
    history, rng = store.history(), np.random.default_rng(0)
    lessons = history[-1]
    memories: list[Memory] = []
    first = lessons.taught[0]
    lesson = store.memory(first.memory)
    assert lesson
    while (
        spare := MOST_LESSONS_IN_ALL - room_for - sum(each.lessons for each in lessons.taught)
    ) > 0:
        name, size = f"filler {len(memories)}", min(spare, _FILLED_PLACE)
        copies = [replace(lesson, heads=rng.permuted(lesson.heads)) for _ in range(size)]
        memories.append(Memory.stacked(copies))
        new = structs.replace(first, place_id=name, memory=digest_of(memories[-1]), lessons=size)
        names = lessons.names | {name: name}
        lessons = structs.replace(lessons, taught=(*lessons.taught, new), names=names)
    store.save(history, [lessons], memories)


def as_a_pi_sees(clip: Path, folder: Path) -> Path:
    with writing_video(folder / clip.name, 10) as add:
        for frame in open_recording(clip).frames(10):
            add(Frame(frame.t, cv2.resize(frame.image, (640, 480))))
    return folder / clip.name


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else DATA / "places" / "tour_loco"
    clips, delays_s, peaks = sorted(folder.glob("enroll/*.mp4")), [], []
    with tempfile.TemporaryDirectory() as name, Mosquitto(Path(name)) as broker:
        config = Path(name, "hereabouts.toml")
        config.write_text(f'state_dir = "state"\nmqtt = "{broker.url}"\nfov_deg = {fov_of(folder)}')
        clips = [as_a_pi_sees(clip, Path(name)) for clip in clips]
        for clip in clips:
            with running(config, clip) as service:
                idle = service.megabytes("VmRSS")
                looked_s, _ = service.teach(clip.stem)
                delays_s.append(service.answered_s(clip.stem) - looked_s)
                peaks.append(service.megabytes())
        print(
            f"{len(clips)} new places answered a median {np.median(delays_s):.1f} s after the "
            f"look-around, and at most {max(delays_s):.1f} s. Memory: {idle:.0f} MB before a "
            f"lesson, and {max(peaks):.0f} MB at the peak."
        )
        fill(store := Store.of(service.shell.settings), _TAPS + 1)
        with running(config, clips[0]) as service:
            took_s = []
            for place in [*[clips[0].stem] * _TAPS, "one more"]:
                time.sleep(RECENT_S)
                looked_s, learned_s = service.teach(place)
                took_s.append(learned_s - looked_s)
            peak, size = service.megabytes(), sum(p.stat().st_size for p in store.folder.iterdir())
        print(
            f"With {MOST_LESSONS_IN_ALL} lessons, a tap took {np.median(took_s[:-1]):.1f} s "
            f"and a new place {took_s[-1]:.1f} s. Memory: {peak:.0f} MB at the peak. On the card: "
            f"{size / 1e6:.0f} MB."
        )


if __name__ == "__main__":
    main()
