"""CPU to get ten frames a second out of a video, against reading every frame with OpenCV.

python -m benchmarks.device.decode VIDEO...
"""

import sys
import time
from pathlib import Path

import cv2

from hereabouts.device.sources.recording import open_recording


def main() -> None:
    print("CPU seconds for each second of video\n| Video | Every frame | Ours |\n|---|---|---|")
    for path in map(Path, sys.argv[1:]):
        start_s = time.process_time()
        capture = cv2.VideoCapture(str(path))
        while capture.read()[0]:
            pass
        plain_s, start_s = time.process_time() - start_s, time.process_time()
        recording = open_recording(path)
        for _ in recording.frames(10):
            pass
        ours_s, length_s = time.process_time() - start_s, recording.duration_s
        print(f"| {path.name} | {plain_s / length_s:.3f} | {ours_s / length_s:.3f} |")


if __name__ == "__main__":
    main()
