"""Check everything that the loop needs, and say how to mend what is wrong.

Each check imports its own libraries, since those may be what is broken.
"""

import os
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
    from hereabouts.device.control.reloader import Loaded
    from hereabouts.models.camera import SourceFormat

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
    def __init__(self, settings: Settings, board: Board, service: bool = False) -> None:
        """A `service` runs without the bundle that its settings name, until that file comes."""
        self._settings, self._board, self._service = settings, board, service
        self._source: SourceFormat | None = None
        self._home: Loaded | None = None

    def examine(self) -> Iterator[Finding]:
        checks: dict[str, Callable[[], str]] = {
            "numpy": self._numpy,
            "camera": self._camera,
            "bundle": self._bundle,
            "lens": self._lens,
            "places": self._places,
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
        from hereabouts.device.control.reloader import last_good_path, load_recogniser, put_to_work
        from hereabouts.device.first_start.empty import empty_bundle

        settings = self._settings
        path = named = settings.bundle
        if named and self._service and not os.path.lexists(named):
            path = copy if os.path.lexists(copy := last_good_path(settings)) else None
        if path:
            self._home = load_recogniser(settings, path, self._source, live=True)
            return str(path) if path == named else f"{path}, since {named} is gone"
        if not self._source:
            raise _Skipped("With no bundle, the network is made for the camera, so that is needed.")
        self._home = put_to_work(settings, empty_bundle(settings, self._source), live=True)
        return "None, and none is needed: the network is ready to be taught."

    def _loaded(self) -> "Loaded":
        if not self._home:
            raise _Skipped("Needs the bundle's check to pass.")
        return self._home

    def _lens(self) -> str:
        from hereabouts.device.first_start.lens import device_lens

        home, advice = self._loaded(), None
        if not home.path and self._source:
            advice = device_lens(self._settings, self._source).assumption
        elif self._settings.lens or self._settings.fov_deg:
            advice = "It is the bundle's own, so `lens` and `fov_deg` are not used."
        lens = home.bundle.manifest.lens.describe().removeprefix("Lens: ")
        return f"{lens}. {advice}" if advice else lens

    def _places(self) -> str:
        from hereabouts.device.teaching.sentences import all_private

        home = self._loaded()
        places = ", ".join(home.recogniser.manifest.places)
        if home.notice:
            raise HereaboutsError(f"{places}. {home.notice}" if places else home.notice)
        found = places or "None yet. Add one in Home Assistant, or run: hereabouts teach PLACE"
        unknown = home.recogniser.unknown_private_places
        return f"{found}. {all_private(unknown)}" if unknown else found

    def _backend(self) -> str:
        name = self._loaded().recogniser.backend_name
        if "Jetson" in (self._board.model() or "") and name.endswith("CPU"):
            return (
                f"{name}. For the GPU, install Jetson AI Lab's onnxruntime-gpu, then install again."
            )
        return name

    def _rate(self) -> str:
        import cv2
        import numpy as np

        recogniser, wanted_fps = self._loaded().recogniser, self._settings.fps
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
