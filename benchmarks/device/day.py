"""A camera that shows real footage as a wearer's day would, for the benchmarks beside it."""

import subprocess
import sys
import time
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from benchmarks.data import DATA
from hereabouts.device.cameras.camera import Camera
from hereabouts.device.cameras.picamera import sensor_fps
from hereabouts.device.sources.recording import open_recording
from hereabouts.models.arrays import Image

HOUSE = DATA / "places" / "egolife_house"

Activity = Literal["moving", "still", "on a table"]


def house_bundle(folder: Path) -> Path:
    """Enrol in other processes, since the memory that it frees would hide a leak."""
    home, bundle = str(folder / "home"), str(folder / "home.zip")
    hereabouts = [sys.executable, "-c", "from hereabouts.cli.main import main; main()"]
    for command in (["enroll", str(HOUSE / "enroll"), "-o", home], ["export", home, "-o", bundle]):
        subprocess.run([*hereabouts, *command], check=True, capture_output=True)
    return Path(bundle)


class Day(Camera):
    """Runs at the rates that the Pi's sensor would. It can be opened again and again."""

    note = None

    def __init__(self) -> None:
        self.activity: Activity = "moving"
        self.t, self._period_s = time.monotonic(), 1 / 30
        frames = open_recording(HOUSE / "walks" / "downstairs_a.mp4").frames()
        walk = [frame.image for frame in frames if 14 <= frame.t < 27]  # on foot throughout
        rng, size = np.random.default_rng(0), walk[0].shape[1::-1]

        def seated(sway_px: float) -> Image:
            shift = np.array([[1, 0, 0], [0, 1, sway_px]], np.float32)
            image = cv2.warpAffine(walk[-1], shift, size) + rng.normal(0, 2, walk[0].shape)
            return image.clip(0, 255).astype(np.uint8)

        # Ten frames a second. Breathing nods the head by about a degree, every four seconds.
        self._frames = {
            "moving": walk + walk[::-1],
            "still": [seated(1.5 * np.sin(2 * np.pi * index / 41)) for index in range(41)],
            "on a table": [seated(0) for _ in range(41)],
        }

    def grab(self) -> float:
        self.t = max(self.t + self._period_s, time.monotonic() - self._period_s)
        self.wait()
        return self.t

    def wait(self) -> None:
        time.sleep(max(self.t - time.monotonic(), 0))

    def retrieve(self) -> Image:
        frames = self._frames[self.activity]
        return frames[int(10 * self.t) % len(frames)].copy()

    def set_rate(self, fps: float) -> None:
        self._period_s = 1 / sensor_fps(fps)

    def close(self) -> None:
        pass
