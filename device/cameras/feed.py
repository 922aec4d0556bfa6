"""Read a camera on a thread of its own, keep only the newest frame, and reopen it when it fails."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from hereabouts.device.cameras.camera import READ_TIMEOUT_S, Camera
from hereabouts.device.lending import Lending
from hereabouts.device.logs import say, without_secrets
from hereabouts.device.settings import Settings, source_of
from hereabouts.device.sources.frame import Frame, check_size
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

OpenCamera = Callable[[Settings], Camera]

REOPEN_AFTER_S = 1.0
MAX_REOPENS = 30  # in a row; drivers leak, so past this a new process stands a better chance
HUNG_AFTER_S = 30.0
_JITTER_S = 0.015  # a frame may come this much before it is due


class Feed:
    """Frames are timed on the monotonic clock. `fps` may be changed at any time."""

    def __init__(self, settings: Settings, open_camera: OpenCamera, patient: bool = False) -> None:
        """Unless `patient`, a camera that has never given a frame is not tried again."""
        self.name = without_secrets(source_of(settings))
        self.fps = settings.fps
        self.note: CameraNote | None = None
        self.grabbed_s = 0.0  # when the camera last gave a frame, even one that was dropped
        self._settings, self._open_camera, self._patient = settings, open_camera, patient
        self._failures = 0
        self._stirred_s = 0.0  # when the thread last came out of the driver
        self._changed = threading.Condition()  # guards the rest
        self._thread: threading.Thread | None = None
        self._wanted = False
        self._newest: Frame | None = None
        self._error: HereaboutsError | None = None  # why the thread gave up

    @property
    def is_open(self) -> bool:
        return self._thread is not None

    def want(self, wanted: bool) -> None:
        """Start or stop the sensor, without waiting for it."""
        with self._changed:
            if wanted != self._wanted:
                self._wanted, self._newest, self.grabbed_s = wanted, None, time.monotonic()
                self._changed.notify_all()
            if wanted and not self._thread:
                self._stirred_s = time.monotonic()
                # A daemon, since a driver that hangs cannot be interrupted.
                self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
                self._thread.start()

    def take(self, timeout_s: float) -> Frame | None:
        """Return the newest frame not yet taken, or None if none comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._error, timeout_s)
            frame, self._newest = self._newest, None
            if self._error:
                raise self._error
            if self._thread and time.monotonic() - self._stirred_s > HUNG_AFTER_S:
                raise HereaboutsError(f"{self.name}: its driver hangs. Check the cable, or reboot.")
            return frame if frame and time.monotonic() - frame.t < READ_TIMEOUT_S else None

    def close(self) -> None:
        self.want(False)
        if thread := self._thread:
            thread.join(READ_TIMEOUT_S + 1)

    def _run(self) -> None:
        while self._still_wanted():
            try:
                lending = Lending(self._settings.state_dir)
                with lending.using(), closing(self._open_camera(self._settings)) as camera:
                    self._read(camera)
            except Exception as error:  # drivers raise all sorts
                self._recover(error)

    def _still_wanted(self) -> bool:
        """Decide under the lock whether the thread ends, so that `want` knows to start another."""
        with self._changed:
            self._stirred_s = time.monotonic()
            if self._wanted and not self._error:
                return True
            self._thread = None
            return False

    def _read(self, camera: Camera) -> None:
        self.note = camera.note
        fps = 0.0  # as last told to the camera
        kept_s = due_s = 0.0  # when the last frame was kept, and when the next should be
        while self._wanted:
            captured_s = camera.grab()
            self.grabbed_s = self._stirred_s = time.monotonic()
            self._failures, self._patient = 0, True
            if fps != self.fps:
                fps = self.fps
                due_s = kept_s + 1 / fps
                camera.set_rate(fps)
            if captured_s >= due_s - min(0.25 / fps, _JITTER_S):
                # Keep to the beat, but after a gap do not hurry to catch up.
                kept_s, due_s = captured_s, max(due_s + 1 / fps, captured_s + 0.5 / fps)
                frame = Frame(captured_s, camera.retrieve())
                check_size(frame.size, self.name)
                with self._changed:
                    self._newest = frame if self._wanted else None
                    self._changed.notify_all()

    def _recover(self, error: Exception) -> None:
        if not isinstance(error, HereaboutsError):
            error = HereaboutsError(
                f"{self.name}: {error.__cause__ or error}. Check the camera's cable, and that no "
                "other program has it."
            )
        self._failures += 1
        with self._changed:
            if self._patient and self._failures <= MAX_REOPENS:
                say(f"{error} Trying again.")
                self._changed.wait_for(lambda: not self._wanted, REOPEN_AFTER_S)
            else:
                self._error = error
                self._changed.notify_all()
