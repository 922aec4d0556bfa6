"""`calibrate` on large inputs: python -m benchmarks.lenses.large (needs FFmpeg)"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.commands import measured
from benchmarks.lenses.boards import BoardCamera, poses, worst_error_deg
from benchmarks.places.sets import print_row
from hereabouts.calibration.files import read_lens
from hereabouts.models.arrays import Size
from hereabouts.models.lens import Lens

TERMS = (0.05, 0.02, -0.01, 0.002)
PHOTO = Lens("kannala_brandt", (1000, 750), (440, 440.5), (503, 371), TERMS)
VIDEO = Lens("kannala_brandt", (960, 540), (440, 440.5), (483, 266), TERMS)


def render(folder: Path, lens: Lens, size: Size, count: int) -> Path:
    """Write different views of a board, enlarged from the lens's size, with noise at `size`."""
    folder.mkdir()
    camera = BoardCamera(lens)
    noise = np.random.default_rng(0).integers(0, 7, (*size[::-1], 3), np.uint8)
    for index, pose in enumerate(poses(lens, count)):
        photo = cv2.cvtColor(cv2.resize(camera(pose), size), cv2.COLOR_GRAY2BGR)
        cv2.imwrite(str(folder / f"{index}.jpg"), cv2.add(photo, noise))
    return folder


def ten_minutes(photos: Path) -> Path:
    """Show each of 20 photos for a second, as H.264 with a key frame a second, 30 times over."""
    once, video = photos / "once.mp4", photos / "video.mp4"
    coding = ["-r", "30", "-g", "30", "-pix_fmt", "yuv420p", "-preset", "ultrafast"]
    for words in (
        ["-framerate", "1", "-i", str(photos / "%d.jpg"), *coding, str(once)],
        ["-stream_loop", "29", "-i", str(once), "-c", "copy", str(video)],
    ):
        subprocess.run(["ffmpeg", "-v", "error", *words], check=True)
    return video


def main(folder: Path) -> None:
    photos = render(folder / "photos", PHOTO, (4000, 3000), 200)
    video = ten_minutes(render(folder / "frames", VIDEO, (3840, 2160), 20))
    cases = {"200 photos of 12 megapixels": (photos, PHOTO), "Ten minutes of 4K": (video, VIDEO)}
    print_row(["Input", "Seconds", "Peak MB", "Worst ray, degrees"], header=True)
    for name, (source, true) in cases.items():
        cost = measured("calibrate", source, "-o", folder / "lens.json")
        error_deg = worst_error_deg(read_lens(folder / "lens.json", true.image_size), true)
        print_row([name, f"{cost.wall_s:.1f}", f"{cost.peak_mb:.0f}", f"{error_deg:.2f}"])


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
