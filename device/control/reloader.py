"""Take up a new bundle while running, and fall back to the last one that worked."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from hereabouts.device.control.wearers import key_of, named_wearers
from hereabouts.device.logs import log, say
from hereabouts.device.observer import Observer, SourceView
from hereabouts.device.settings import Settings
from hereabouts.models.bundle import Bundle, holds_bundle, read_bundle, write_bundle
from hereabouts.models.errors import HereaboutsError

SETTLE_S = 0.5  # a file that is being copied keeps changing

_Stamp = tuple[int, ...] | None  # changes when a file does; None for no file
_Loaded = tuple[Observer, Bundle] | None


class BundleReloader:
    """Holds the `observer` of the bundle in use. After the start, files are the work of a thread.

    A service names a `copy`, where the last good bundle is kept, and with no usable bundle it
    waits. For anyone else, that is an error.
    """

    def __init__(
        self, path: Path, observe: Callable[[Path, Bundle], Observer], copy: Path | None
    ) -> None:
        self.observer: Observer | None = None
        self._path, self._observe, self._copy = path, observe, copy
        self._to_copy: Bundle | None = None  # in use, but not yet seen to fit the camera
        self._view: SourceView | None = None  # what the camera last gave
        self._fitted: tuple[Observer, SourceView] | None = None
        self._tried = self._seen = _stamp(path)
        self._seen_s = 0.0
        self._due = False  # a load, as soon as none is under way
        self._loading: Future[_Loaded] | None = None
        self._worker = ThreadPoolExecutor(1, "bundles")
        for draft in copy.parent.glob(".*.draft.zip") if copy else ():  # from a power cut
            with suppress(OSError):
                draft.unlink()
        self._use(self._load(None, running=False))

    def poll(self) -> None:
        """Start a load once the file has changed and settled, and take up one that is done."""
        stamp = _stamp(self._path)
        if stamp != self._seen:
            self._seen, self._seen_s = stamp, time.monotonic()
        elif stamp != self._tried and time.monotonic() - self._seen_s >= SETTLE_S:
            self._tried, self._due = stamp, True
            if not self.observer:
                self._view = None  # the camera is off, and may have been changed
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading.result(), None
            self._use(loaded)
        if self._due and not self._loading:
            self._due = False
            self._loading = self._worker.submit(self._load, self._view, bool(self.observer))

    def fit(self, view: SourceView) -> None:
        """Hold the bundle against what the camera really gives, and keep it if it fits."""
        if not self.observer or self._fitted == (self.observer, view):
            return
        self._view, self._fitted = view, (self.observer, view)
        bundle, self._to_copy = self._to_copy, None
        try:
            self.observer.check(view)
        except HereaboutsError:
            if not self._copy:
                raise
            self.observer, self._due = None, True  # the load says why, and falls back
        else:
            if bundle and self._copy:
                self._worker.submit(_keep, bundle, self._copy)

    def close(self) -> None:
        self._worker.shutdown()

    def _use(self, loaded: _Loaded) -> None:
        if loaded:
            self.observer, bundle = loaded
            self._to_copy = bundle if self._copy else None
            path, backend = self.observer.path, self.observer.recogniser.backend_name
            places = len(bundle.manifest.places)
            log.info("Bundle: %s, %d place%s, with %s", path, places, "s" * (places != 1), backend)

    def _load(self, view: SourceView | None, running: bool) -> _Loaded:
        """Return the named bundle; failing that, nothing if one is running, and else the copy."""
        try:
            return self._read(self._path, view)
        except HereaboutsError as error:
            if running:
                log.warning("%s The bundle from before keeps running.", error)
                return None
            if not self._copy:
                raise
            if self._tried:  # no file yet is no fault
                log.warning("%s", error)
        try:
            return self._read(self._copy, view)
        except HereaboutsError:
            log.warning("Waiting for a bundle at %s, with the camera off.", self._path)
            return None

    def _read(self, path: Path, view: SourceView | None) -> _Loaded:
        bundle = read_bundle(path)
        observer = self._observe(path, bundle)
        if view:
            observer.check(view)
        return observer, bundle


def last_good_path(settings: Settings) -> Path:
    """Wearers who share a state folder must not fall back to each other's homes."""
    key = key_of(settings.name)
    shared = named_wearers(settings.state_dir) - {key}
    return settings.state_dir / (f"last-good.{key}.zip" if shared else "last-good.zip")


def _keep(bundle: Bundle, copy: Path) -> None:
    try:
        if not holds_bundle(copy, bundle):
            write_bundle(bundle, copy)
    except HereaboutsError as error:
        say(str(error))


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
