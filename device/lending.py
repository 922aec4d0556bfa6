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
    free = True
    with ExitStack() as stack:
        if sys.platform != "win32":  # which has no service to borrow from
            import fcntl

            deadline_s = time.monotonic() + wait_s
            with suppress(OSError):  # a folder that cannot be written must not stop the camera
                if wait_s:
                    path.parent.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(path, os.O_RDONLY | (os.O_CREAT if wait_s else 0), 0o664)
                stack.callback(os.close, descriptor)
                kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
                while True:
                    with suppress(BlockingIOError):
                        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
                        break
                    if time.monotonic() >= deadline_s:
                        free = False
                        break
                    time.sleep(0.02)
        yield free
