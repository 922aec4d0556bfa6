"""CPU to get frames out of a video, against reading every frame with OpenCV.

    python -m benchmarks.device.decode VIDEO...

`run` takes ten frames a second; enrolment takes one in four seconds from a ten-minute clip.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2

from hereabouts.device.sources.recording import open_recording


def every_frame(path: Path) -> Iterator[object]:
    capture = cv2.VideoCapture(str(path))
    while capture.read()[0]:
        yield None


def cpu_s(frames: Iterator[object]) -> float:
    start_s = time.process_time()
    for _ in frames:
        pass
    return time.process_time() - start_s


def main() -> None:
    print("CPU seconds for each second of video")
    print("| Video | OpenCV, every frame | Ours, 10 a second | Ours, 1 in 4 s |\n|---|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        readers = [every_frame(path), *(open_recording(path).frames(fps) for fps in (10, 0.25))]
        length_s = open_recording(path).duration_s
        costs = " | ".join(f"{cpu_s(frames) / length_s:.3f}" for frames in readers)
        print(f"| {path.name} | {costs} |")


if __name__ == "__main__":
    main()
