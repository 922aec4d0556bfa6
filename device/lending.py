"""Lend the camera between processes, by file locks, which even a killed process gives up."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from hereabouts.models.errors import HereaboutsError

RELEASE_TIMEOUT_S = 10


class Lending:
    def __init__(self, state_dir: Path) -> None:
        self._in_use = state_dir / "camera.lock"
        self._wanted = state_dir / "borrow.lock"

    def using(self) -> AbstractContextManager[bool]:
        """Mark the camera as open."""
        return _locked(self._in_use, exclusive=False, wait_s=1)

    def is_wanted(self) -> bool:
        """Tell whether another process is borrowing the camera."""
        with _locked(self._wanted, exclusive=False) as free:
            return not free

    def await_release(self) -> bool:
        """Wait until no process has the camera open, and tell whether that came about."""
        with _locked(self._in_use, exclusive=True, wait_s=RELEASE_TIMEOUT_S) as free:
            return free

    @contextmanager
    def borrowed(self) -> Iterator[None]:
        """Have the service close the camera for the length of the block."""
        with _locked(self._wanted, exclusive=True, wait_s=1) as alone:
            if not alone or not self.await_release():
                raise HereaboutsError(
                    "The camera is in use. Let the other `record` or `doctor` finish, or run: "
                    "sudo systemctl restart hereabouts"
                )
            yield


@contextmanager
def _locked(path: Path, exclusive: bool, wait_s: float = 0) -> Iterator[bool]:
    """Hold a lock if it can be had; yield False only if another process stands in the way."""
    with ExitStack() as stack:
        free = True
        with suppress(OSError):  # a folder that cannot be written must not stop the camera
            flags = os.O_RDONLY
            if wait_s:  # a mere look creates nothing
                path.parent.mkdir(parents=True, exist_ok=True)
                flags |= os.O_CREAT
            descriptor = os.open(path, flags, 0o664)
            stack.callback(os.close, descriptor)  # which unlocks
            deadline_s = time.monotonic() + wait_s
            while not (free := _try_lock(descriptor, exclusive)) and time.monotonic() < deadline_s:
                time.sleep(0.02)
        yield free


def _try_lock(descriptor: int, exclusive: bool) -> bool:
    if sys.platform != "win32":  # which has no service to borrow from
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_NB | (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH))
        except BlockingIOError:
            return False
    return True
