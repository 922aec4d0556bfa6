"""Check everything that the loop needs, and say how to mend what is wrong.

Each check imports its own libraries, since those may be what is broken.
"""

import platform
import re
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from hereabouts.device.control.pause import Pause
from hereabouts.device.control.wearers import named_wearer
from hereabouts.device.logs import without_secrets
from hereabouts.device.settings import Settings, source_of
from hereabouts.device.system.board import Board
from hereabouts.device.system.heat import WARM_C
from hereabouts.models.errors import HereaboutsError

if TYPE_CHECKING:
    from hereabouts.models.camera import SourceFormat
    from hereabouts.models.recogniser import Recogniser

_SPARE_MB = 50
_SUSTAINABLE_SHARE = 0.7  # of one core's time; capture and a warm board take the rest
_TIMED_S = 5  # of made-up frames


class Finding(NamedTuple):
    verdict: Literal["ok", "skip", "FAIL"]
    subject: str
    text: str


class _Skipped(Exception):
    pass


class Doctor:
    def __init__(self, settings: Settings, board: Board) -> None:
        self._settings, self._board = settings, board
        self._source: SourceFormat | None = None
        self._recogniser: Recogniser | None = None

    def examine(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], str]] = {
            "numpy": self._numpy,
            "camera": self._camera,
            "bundle": self._bundle,
            "back end": self._backend,
            "rate": self._rate,
            "memory": self._memory,
            "board": self._heat_and_power,
            "broker": self._broker,
        }
        for subject, check in checks.items():
            try:
                yield Finding("ok", subject, check())
            except _Skipped as reason:
                yield Finding("skip", subject, str(reason))
            except HereaboutsError as error:
                yield Finding("FAIL", subject, str(error))
            except ImportError as error:
                fix = "Install again; on a Pi or Jetson, with: sudo deploy/install.sh"
                yield Finding("FAIL", subject, f"A library does not load ({error}). {fix}")

    def _numpy(self) -> str:
        import cv2
        import numpy

        from hereabouts.device.cameras.picamera import import_picamera2

        if find_spec("picamera2"):
            import_picamera2()
        python = platform.python_version()
        return f"{numpy.__version__}, with OpenCV {cv2.__version__} on Python {python}"

    def _camera(self) -> str:
        from hereabouts.device.control.sharing import camera_frames
        from hereabouts.models.camera import SourceFormat

        if Pause(self._settings.state_dir, named_wearer(self._settings)).is_on():
            raise _Skipped("Paused. To lift that, run: hereabouts resume")
        with camera_frames(self._settings) as frames:
            frame, note = next(frames)
        self._source = SourceFormat(without_secrets(source_of(self._settings)), frame.size, note)
        return "{}, {}x{}".format(note or self._source.name, *frame.size)

    def _bundle(self) -> str:
        from hereabouts.device.control.reloader import load_recogniser

        if not (path := self._settings.bundle):
            raise _Skipped("None is named. Give its path, or set `bundle`.")
        self._recogniser = load_recogniser(self._settings, path, self._source, live=True).recogniser
        return f"{path}, with {', '.join(self._recogniser.manifest.places)}"

    def _loaded(self) -> "Recogniser":
        if not self._recogniser:
            raise _Skipped("Needs a bundle.")
        return self._recogniser

    def _backend(self) -> str:
        name = self._loaded().backend_name
        if "Jetson" in (self._board.model() or "") and name.endswith("CPU"):
            return (
                f"{name}. For the GPU, install Jetson AI Lab's onnxruntime-gpu, then install again."
            )
        return name

    def _rate(self) -> str:
        import cv2
        import numpy as np

        recogniser, wanted_fps = self._loaded(), self._settings.fps
        size = self._source.size if self._source else recogniser.manifest.lens.image_size
        rng, busy_s = np.random.default_rng(0), 0.0
        for t in np.arange(0, _TIMED_S, 1 / wanted_fps):
            # Unrelated pictures, so that none is skipped as unchanged.
            pattern = rng.integers(0, 256, (24, 32, 3), np.uint8)
            image = cv2.resize(pattern, size, interpolation=cv2.INTER_NEAREST)
            start_s = time.perf_counter()
            recogniser.see(float(t), image)
            busy_s += time.perf_counter() - start_s
        cost_s = busy_s / max(recogniser.analysed, 1)
        needed, sustained = recogniser.analysed / _TIMED_S, _SUSTAINABLE_SHARE / cost_s
        finding = (
            f"{1000 * cost_s:.1f} ms an analysed frame, which sustains {sustained:.1f} a second; "
            f"{needed:.1f} are needed"
        )
        if sustained < needed:
            fix = f"Set `fps = {max(sustained, 0.1):.1f}`, or raise `threads`."
            raise HereaboutsError(f"{finding}. {fix}")
        return finding

    def _memory(self) -> str:
        try:
            text = Path("/proc/meminfo").read_text() + Path("/proc/self/status").read_text()
        except OSError:
            raise _Skipped("Needs Linux's /proc.") from None
        mb = {key: int(kb) // 1024 for key, kb in re.findall(r"(\w+):\s+(\d+) kB", text)}
        finding = f"{mb['VmRSS']} MB in use, {mb['MemAvailable']} MB more available"
        if mb["MemAvailable"] < _SPARE_MB:
            raise HereaboutsError(
                f"{finding}. Stop other programs, or use a system with no desktop."
            )
        return finding

    def _heat_and_power(self) -> str:
        if not (model := self._board.model()):
            raise _Skipped("Not a single-board computer.")
        degrees = self._board.temperature_c()
        if self._board.undervoltage():
            raise HereaboutsError(
                "The voltage is too low. Use a stronger battery or a shorter cable."
            )
        if degrees and degrees > WARM_C:
            raise HereaboutsError(f"{degrees} °C slows the loop. Give it air, or lower `fps`.")
        return f"{model}, {degrees} °C" if degrees else model

    def _broker(self) -> str:
        from hereabouts.device.mqtt.probe import probe_broker

        if not self._settings.mqtt:
            raise _Skipped("None is named. Set `mqtt` to publish.")
        return probe_broker(self._settings)
