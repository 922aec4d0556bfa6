"""Show that a camera is open, in ways that even a killed process gives up."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hereabouts.device.control.channel import announcing
from hereabouts.device.control.wearers import key_of
from hereabouts.device.settings import Settings


class CameraLock:
    """A file lock, which is seen wherever the state folder is, even from outside a container."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @contextmanager
    def held(self) -> Iterator[None]:
        path = self._settings.state_dir / f"camera.{key_of(self._settings.name)}.lock"
        with announcing("camera", self._settings), ExitStack() as stack:
            with suppress(OSError):  # a folder that cannot be written must not stop the camera
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(_locked(path, holding=True))
            yield

    def is_held(self, wearer: str | None) -> bool:
        """Tell whether the wearer with this key, or else anyone, has a camera open."""
        for path in self._settings.state_dir.glob(f"camera*{wearer or ''}.lock"):
            try:
                with _locked(path, holding=False):
                    pass
            except BlockingIOError:
                return True
        return False


@contextmanager
def _locked(path: Path, holding: bool) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o664)
    try:
        if sys.platform != "win32":  # which has no such locks
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_SH if holding else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)  # which unlocks
