"""Read a camera on a thread of its own, keep only the newest frame, and reopen it when it fails."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from hereabouts.device.cameras.camera import READ_TIMEOUT_S, Camera
from hereabouts.device.control.camera_lock import CameraLock
from hereabouts.device.logs import hide_secrets, say, without_secrets
from hereabouts.device.settings import Settings, source_of
from hereabouts.device.sources.frame import Frame, check_size
from hereabouts.models.camera import CameraNote
from hereabouts.models.errors import HereaboutsError

OpenCamera = Callable[[Settings], Camera]

REOPEN_AFTER_S = 1.0
MAX_REOPENS = 30  # in a row; drivers leak, so past this a new process stands a better chance
HUNG_AFTER_S = 30.0
_JITTER_S = 0.015  # a frame may come this much before it is due


class Tap:
    """The frames that wait for one reader, at its own rate."""

    def __init__(self, depth: int) -> None:
        self.frames: deque[Frame] = deque(maxlen=depth)
        self._fps = 0.0
        self._kept_s = self._due_s = 0.0  # when the last frame was kept, and the next should be

    def is_due(self, captured_s: float, fps: float) -> bool:
        if fps != self._fps:
            self._fps, self._due_s = fps, self._kept_s + 1 / fps
        if captured_s < self._due_s - min(0.25 / fps, _JITTER_S):
            return False
        # Keep to the beat, but after a gap do not hurry to catch up.
        self._kept_s, self._due_s = captured_s, max(self._due_s + 1 / fps, captured_s + 0.5 / fps)
        return True


class Feed:
    """Frames are timed on the monotonic clock. `fps` and `not_before_s` may change at any time."""

    def __init__(self, settings: Settings, open_camera: OpenCamera, patient: bool = False) -> None:
        """Unless `patient`, a camera that has never given a frame is not tried again."""
        self.name = without_secrets(source_of(settings))
        self.fps = settings.fps
        self.not_before_s = 0.0  # earlier frames are not fetched, unless for another reader
        self.note: CameraNote | None = None
        self.problem: str | None = None  # why the camera fails, until it gives a frame again
        self.grabbed_s = 0.0  # when the camera last gave a frame, even one that was dropped
        self._settings, self._open_camera, self._patient = settings, open_camera, patient
        self._failures = 0
        self._stirred_s = 0.0  # when the thread last came out of the driver
        self._changed = threading.Condition()  # guards the rest
        self._thread: threading.Thread | None = None
        self._wanted = False
        self._newest = Tap(1)
        self._taps: dict[Tap, float] = {}  # other readers, and their rates
        self._error: HereaboutsError | None = None  # why the thread gave up

    @property
    def is_open(self) -> bool:
        return self._thread is not None

    @property
    def is_tapped(self) -> bool:
        return bool(self._taps)

    @contextmanager
    def tapped(self, fps: float) -> Iterator[Tap]:
        """Serve another reader, who may fall a second behind, for the length of the block."""
        tap = Tap(round(fps))
        with self._changed:
            self._taps[tap] = fps
        try:
            yield tap
        finally:
            with self._changed:
                del self._taps[tap]

    def want(self, wanted: bool) -> None:
        """Start or stop the sensor, without waiting for it."""
        with self._changed:
            if wanted != self._wanted:
                self._wanted, self.problem, self.grabbed_s = wanted, None, time.monotonic()
                for tap in (self._newest, *self._taps):
                    tap.frames.clear()
                self._changed.notify_all()
            if wanted and not self._thread:
                self._stirred_s = time.monotonic()
                # A daemon, since a driver that hangs cannot be interrupted.
                self._thread = threading.Thread(target=self._run, name="camera", daemon=True)
                self._thread.start()

    def take(self, timeout_s: float, tap: Tap | None = None) -> Frame | None:
        """Return the newest frame not yet taken, or a tap's next; None if none comes in time."""
        frames = (tap or self._newest).frames
        with self._changed:
            self._changed.wait_for(lambda: frames or self._error, timeout_s)
            frame = frames.popleft() if frames else None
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
        with CameraLock(self._settings).held():  # between attempts too, since another may follow
            while self._still_wanted():
                try:
                    with closing(self._open_camera(self._settings)) as camera:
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
        while self._wanted:
            captured_s = camera.grab()
            self.grabbed_s = self._stirred_s = time.monotonic()
            self._failures, self._patient, self.problem = 0, True, None
            with self._changed:
                rates = {self._newest: self.fps, **self._taps}
            if fps != max(rates.values()):
                camera.set_rate(fps := max(rates.values()))
            if captured_s < self.not_before_s:
                del rates[self._newest]
            if due := [tap for tap, rate in rates.items() if tap.is_due(captured_s, rate)]:
                frame = Frame(captured_s, camera.retrieve())
                check_size(frame.size, self.name)
                with self._changed:
                    for tap in due if self._wanted else ():
                        tap.frames.append(frame)
                    self._changed.notify_all()

    def _recover(self, error: Exception) -> None:
        problem = str(error)
        if not isinstance(error, HereaboutsError):
            problem = (
                f"{self.name}: {error.__cause__ or error}. Check the camera's cable, and that no "
                "other program has it."
            )
        self.problem = problem = hide_secrets(problem, source_of(self._settings))
        self._failures += 1
        with self._changed:
            if self._patient and self._failures <= MAX_REOPENS:
                say(f"{problem} Trying again.")
                self._changed.wait_for(lambda: not self._wanted, REOPEN_AFTER_S)
            else:
                self._error = HereaboutsError(problem)
                self._changed.notify_all()
