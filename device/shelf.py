"""Take up a new bundle while running, and fall back to the last one that worked."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hereabouts.device.logs import log, say
from hereabouts.device.observer import Observer, SourceView
from hereabouts.models.bundle import Bundle, holds_bundle, read_bundle, write_bundle
from hereabouts.models.errors import HereaboutsError

SETTLE_S = 0.5  # a file that is being copied keeps changing

_Stamp = tuple[int, ...] | None  # changes when a file does; None for no file


class Shelf:
    """Holds the `observer` of the bundle in use.

    A service gives a `state_dir`. It keeps a copy of the last good bundle there, and with no usable
    bundle it waits. For anyone else, that is an error.
    """

    def __init__(
        self, path: Path, observe: Callable[[Path, Bundle], Observer], state_dir: Path | None
    ) -> None:
        self.observer: Observer | None = None
        self._path, self._observe = path, observe
        self._copy = state_dir / "last-good.zip" if state_dir else None
        self._to_copy: Bundle | None = None  # in use, but not yet seen to fit the camera
        self._view: SourceView | None = None  # what the camera last gave
        self._tried = self._seen = _stamp(path)
        self._seen_s = 0.0
        for draft in state_dir.glob(".*.draft.zip") if state_dir else ():  # from a power cut
            with suppress(OSError):
                draft.unlink()
        self._load()

    def poll(self) -> None:
        """Load the file again once it has changed and settled."""
        stamp = _stamp(self._path)
        if stamp != self._seen:
            self._seen, self._seen_s = stamp, time.monotonic()
        elif stamp != self._tried and time.monotonic() - self._seen_s >= SETTLE_S:
            self._tried = stamp
            if not self.observer:
                self._view = None  # the camera is off, and may have been changed
            self._load()

    def fit(self, view: SourceView) -> None:
        """Hold the bundle against what the camera really gives, and keep it if it fits."""
        if view != self._view and self.observer:
            self._view = view
            try:
                self.observer.check(view)
            except HereaboutsError:
                self.observer = None
                self._load()  # which says why, and falls back
        if self._copy and self._to_copy and self.observer:
            bundle, self._to_copy = self._to_copy, None
            try:
                if not holds_bundle(self._copy, bundle):
                    write_bundle(bundle, self._copy)
            except HereaboutsError as error:
                say(str(error))

    def _load(self) -> None:
        """Use the named bundle; failing that, the one in use; failing that, the copy."""
        try:
            self._take(self._path)
        except HereaboutsError as error:
            if self.observer:
                log.warning("%s The bundle from before keeps running.", error)
                return
            if not self._copy:
                raise
            if self._tried:  # no file yet is no fault
                log.warning("%s", error)
            try:
                self._take(self._copy)
            except HereaboutsError:
                log.warning("Waiting for a bundle at %s, with the camera off.", self._path)

    def _take(self, path: Path) -> None:
        bundle = read_bundle(path)
        observer = self._observe(path, bundle)
        if self._view:
            observer.check(self._view)
        self.observer, self._to_copy = observer, bundle if self._copy else None
        places, backend = len(bundle.manifest.places), observer.recogniser.backend_name
        log.info("Bundle: %s, %d place%s, with %s", path, places, "s" * (places != 1), backend)


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
