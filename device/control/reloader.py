"""Take up a new bundle while running, and fall back to the last one that worked."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hereabouts.device.bundle_file import holds_bundle, write_bundle
from hereabouts.device.control.wearers import key_of, named_wearers
from hereabouts.device.logs import log, say
from hereabouts.device.settings import Settings
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.camera import SourceFormat
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.recogniser import Recogniser

SETTLE_S = 0.5  # a file that is being copied keeps changing

_Stamp = tuple[int, ...] | None  # changes when a file does; None for no file


class Loaded(NamedTuple):
    path: Path
    bundle: Bundle
    recogniser: Recogniser


class BundleReloader:
    """Holds the `recogniser` of the bundle in use. After the start, files are the work of a thread.

    A service names a `copy`, where the last good bundle is kept, and with no usable bundle it
    waits. For anyone else, that is an error.
    """

    def __init__(
        self, path: Path, read: Callable[[Path, SourceFormat | None], Loaded], copy: Path | None
    ) -> None:
        self.recogniser: Recogniser | None = None
        self._path, self._read, self._copy = path, read, copy
        self._in_use = path  # or else the copy
        self._to_copy: Bundle | None = None  # in use, but not yet seen to fit the camera
        self._source: SourceFormat | None = None  # what the camera last gave
        self._fitted: tuple[Recogniser, SourceFormat] | None = None
        self._tried = self._seen = _stamp(path)
        self._seen_s = 0.0
        self._due = False  # a load, as soon as none is under way
        self._loading: Future[Loaded | None] | None = None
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
            if not self.recogniser:
                self._source = None  # the camera is off, and may have been changed
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading.result(), None
            self._use(loaded)
        if self._due and not self._loading:
            self._due = False
            self._loading = self._worker.submit(self._load, self._source, bool(self.recogniser))

    def fit(self, source: SourceFormat) -> None:
        """Hold the bundle against what the source really gives, and keep it if it fits."""
        if not self.recogniser or self._fitted == (self.recogniser, source):
            return
        self._source, self._fitted = source, (self.recogniser, source)
        bundle, self._to_copy = self._to_copy, None
        try:
            self.recogniser.manifest.check_source(source, self._in_use)
        except HereaboutsError:
            if not self._copy:
                raise
            self.recogniser, self._due = None, True  # the load says why, and falls back
        else:
            if bundle and self._copy:
                self._worker.submit(_keep, bundle, self._copy)

    def close(self) -> None:
        self._worker.shutdown()

    def _use(self, loaded: Loaded | None) -> None:
        if loaded:
            self._in_use, bundle, self.recogniser = loaded
            self._to_copy = bundle if self._copy else None
            path, backend = self._in_use, self.recogniser.backend_name
            places = len(bundle.manifest.places)
            log.info("Bundle: %s, %d place%s, with %s", path, places, "s" * (places != 1), backend)

    def _load(self, source: SourceFormat | None, running: bool) -> Loaded | None:
        """Return the named bundle; failing that, nothing if one is running, and else the copy."""
        try:
            return self._read(self._path, source)
        except HereaboutsError as error:
            if running:
                log.warning("%s The bundle from before keeps running.", error)
                return None
            if not self._copy:
                raise
            if self._tried:  # no file yet is no fault
                log.warning("%s", error)
        try:
            return self._read(self._copy, source)
        except HereaboutsError:
            log.warning("Waiting for a bundle at %s, with the camera off.", self._path)
            return None


def load_recogniser(
    settings: Settings,
    path: Path,
    source: SourceFormat | None,
    *,
    live: bool,
    make: Callable[..., Recogniser] = Recogniser,
) -> Loaded:
    """Read a bundle, hold it against the source if that is known, and put it to work."""
    bundle = read_bundle(path)
    if source:
        bundle.manifest.check_source(source, path)
    options = settings.threads, settings.private_places, live, settings.unworn_after_s
    try:
        return Loaded(path, bundle, make(bundle, *options))
    except HereaboutsError as error:
        raise HereaboutsError(f"{path}: {error}") from error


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
