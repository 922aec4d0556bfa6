"""Take up a new bundle while running, and fall back to the last one that worked."""

import time
from contextlib import suppress
from pathlib import Path

from hereabouts.device.logs import log, say
from hereabouts.device.observer import MakeRecogniser, Observer, View
from hereabouts.device.settings import Settings
from hereabouts.models.bundle import Bundle, read_bundle, write_bundle
from hereabouts.models.errors import HereaboutsError

SETTLE_S = 0.5  # a file that is being copied keeps changing

_Stamp = tuple[int, ...] | None


class Shelf:
    def __init__(
        self, path: Path, settings: Settings, make_recogniser: MakeRecogniser, service: bool
    ) -> None:
        """A service waits for a usable bundle, and keeps a copy of it; otherwise none is fatal."""
        self._path, self._settings, self._make_recogniser = path, settings, make_recogniser
        self._kept = settings.state_dir / "last-good.zip" if service else None
        if self._kept:
            for draft in settings.state_dir.glob(".last-good.*"):  # from a power cut
                with suppress(OSError):
                    draft.unlink()
        self._unkept: Bundle | None = None
        self._view: View | None = None
        self._loaded = self._seen = _stamp(path)
        self._seen_s = 0.0
        self.observer: Observer | None = None
        self._load()

    def poll(self) -> None:
        stamp = _stamp(self._path)
        if stamp != self._seen:
            self._seen, self._seen_s = stamp, time.monotonic()
        elif stamp != self._loaded and time.monotonic() - self._seen_s >= SETTLE_S:
            self._loaded = stamp
            if not self.observer:
                self._view = None  # the camera is off, and may have been changed
            self._load()

    def fit(self, view: View) -> None:
        """Hold the bundle against what the camera really gives."""
        if view != self._view and self.observer:
            self._view = view
            try:
                self.observer.check(view)
            except HereaboutsError:
                self.observer = None
                self._load()
        if self._kept and self._unkept and self.observer:
            bundle, self._unkept = self._unkept, None
            try:
                if not _holds(self._kept, bundle):
                    write_bundle(bundle, self._kept)
            except HereaboutsError as error:
                say(str(error))

    def _load(self) -> None:
        try:
            self._take(self._path)
        except HereaboutsError as error:
            if not self._kept and not self.observer:
                raise
            if self._loaded or self.observer:  # no file yet is no fault
                log.warning("%s", error)
            if self.observer:
                log.warning("The bundle from before keeps running.")
                return
            try:
                self._take(self._kept or self._path)
            except HereaboutsError:
                log.warning("Waiting for a bundle at %s, with the camera off.", self._path)

    def _take(self, path: Path) -> None:
        bundle = read_bundle(path)
        observer = Observer(path, bundle, self._settings, self._make_recogniser)
        if self._view:
            observer.check(self._view)
        self.observer, self._unkept = observer, bundle if self._kept else None
        places, backend = len(bundle.manifest.places), observer.recogniser.backend_name
        log.info("Bundle: %s, %d place%s, with %s", path, places, "s" * (places != 1), backend)


def _holds(path: Path, bundle: Bundle) -> bool:
    try:
        return read_bundle(path) == bundle
    except HereaboutsError:
        return False


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
