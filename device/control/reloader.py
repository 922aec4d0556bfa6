"""Take up a new bundle while running, and fall back to the last one that worked."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hereabouts.device.bundle_file import holds_bundle, write_bundle
from hereabouts.device.control.wearers import key_of, named_wearers
from hereabouts.device.first_start.empty import empty_bundle
from hereabouts.device.logs import log, say
from hereabouts.device.settings import Settings
from hereabouts.device.teaching.changes import Changes
from hereabouts.device.teaching.sentences import GETTING_READY
from hereabouts.device.teaching.store import Store
from hereabouts.models.arrays import Image
from hereabouts.models.bundle import Bundle, read_bundle
from hereabouts.models.camera import SourceFormat
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.recogniser import Recogniser

SETTLE_S = 0.5  # a file that is being copied keeps changing
RETRY_AFTER_S = 30.0  # the making of an empty bundle, which needs the network once
_RIM_FRAMES = 5

MakeEmpty = Callable[[Settings, SourceFormat, Sequence[Image], threading.Event], Bundle]
_Stamp = tuple[int, ...] | None  # changes when a file does; None for no file


class Loaded(NamedTuple):
    path: Path | None  # None for a home that began with no places
    bundle: Bundle  # without the lessons
    recogniser: Recogniser  # with them
    notice: str | None = None  # what the wearer must know of lessons that are not used


class _Failed(NamedTuple):
    notice: str
    empty_due_s: float | None = None  # when to make an empty bundle, if one is to be made


class BundleReloader:
    """Holds the `recogniser` of the bundle in use. After the start, files are the work of a thread.

    A `service` keeps a copy of the last good bundle, and with no usable bundle it waits. For anyone
    else, that is an error. Where no bundle has come, an `empty` one is made to fit the camera.
    """

    def __init__(
        self,
        settings: Settings,
        *,
        live: bool,
        service: bool = False,
        make: Callable[..., Recogniser] = Recogniser,
        empty: MakeEmpty = empty_bundle,
    ) -> None:
        self.recogniser: Recogniser | None = None
        self.notice: str | None = None  # for the wearer: what is not used, or why nothing runs
        self._settings, self._live, self._make, self._empty = settings, live, make, empty
        self._path, self._service = settings.bundle, service and live
        self._copy = last_good_path(settings) if self._service and self._path else None
        self._in_use = self._path  # or else the copy, or none
        self._to_copy: Bundle | None = None  # in use, but not yet seen to fit the camera
        self._source: SourceFormat | None = None  # what the camera last gave
        self._fitted: tuple[Recogniser, SourceFormat] | None = None
        self._tried = self._seen = _stamp(self._path)
        self._seen_s = 0.0
        self._due = False  # a load, as soon as none is under way
        self._empty_due_s: float | None = None  # None unless an empty bundle is what is needed
        self._passed_over: str | None = None  # why the named bundle is not in use
        self._frames: list[Image] = []  # in which to find a fisheye's rim
        self._stop = threading.Event()  # the making of an empty bundle
        self._loading: Future[Loaded | _Failed] | None = None
        self._worker = ThreadPoolExecutor(1, "bundles")
        for draft in self._copy.parent.glob(".*.draft.zip") if self._copy else ():  # a power cut's
            with suppress(OSError):
                draft.unlink()
        self._use(self._load(None, running=False))

    @property
    def loading(self) -> bool:
        return self._loading is not None

    @property
    def needs_frames(self) -> bool:
        """An empty bundle is made for what the camera gives."""
        return self._empty_due_s is not None

    def poll(self) -> None:
        """Start a load once the file has changed and settled, and take up one that is done."""
        stamp = _stamp(self._path)
        if stamp != self._seen:
            self._seen, self._seen_s = stamp, time.monotonic()
        elif stamp != self._tried and time.monotonic() - self._seen_s >= SETTLE_S:
            self._tried, self._due = stamp, True
            self._stop.set()
            if not (self.recogniser or self.needs_frames):
                self._source = None  # the camera is off, and may have been changed
        if self._loading and self._loading.done():
            loaded, self._loading = self._loading.result(), None
            self._use(loaded)
        if self._due and not self._loading:
            self._due = False
            self._loading = self._worker.submit(self._load, self._source, bool(self.recogniser))

    def fit(self, source: SourceFormat, image: Image | None = None) -> None:
        """Hold the bundle against what the source really gives, and keep it if it fits."""
        if self.needs_frames and image is not None:
            self._gather(source, image)
        if not self.recogniser or self._fitted == (self.recogniser, source):
            return
        self._source, self._fitted = source, (self.recogniser, source)
        bundle, self._to_copy = self._to_copy, None
        try:
            self.recogniser.manifest.check_source(source, self._in_use or "the home")
        except HereaboutsError:
            if self._in_use and not self._service:
                raise
            self.recogniser, self._due = None, True  # the load says why, and falls back
        else:
            if bundle and self._copy:
                self._worker.submit(_keep, bundle, self._copy)

    def close(self) -> None:
        self._stop.set()
        self._worker.shutdown()

    def _gather(self, source: SourceFormat, image: Image) -> None:
        if self._loading or self._due or time.monotonic() < (self._empty_due_s or 0):
            return
        self._frames = [*self._frames, image] if source == self._source else [image]
        self._source = source
        if len(self._frames) == _RIM_FRAMES:
            frames, self._frames, self._stop = self._frames, [], threading.Event()
            self._loading = self._worker.submit(self._load_empty, source, frames, self._stop)

    def _use(self, result: Loaded | _Failed) -> None:
        if isinstance(result, _Failed):
            self.notice, self._empty_due_s = result
            return
        self._in_use, bundle, self.recogniser, self.notice = result
        self._to_copy = bundle if self._copy and self._in_use else None
        self._empty_due_s, self._frames = None, []
        places, backend = len(self.recogniser.manifest.places), self.recogniser.backend_name
        path = self._in_use or "none but the lessons"
        log.info("Bundle: %s, %d place%s, with %s", path, places, "s" * (places != 1), backend)
        if self.notice:
            say(self.notice)

    def _load(self, source: SourceFormat | None, running: bool) -> Loaded | _Failed:
        """Return the named bundle; failing that, nothing if one is running, and else the copy."""
        read = partial(load_recogniser, self._settings, live=self._live, make=self._make)
        self._passed_over = None
        try:
            if self._path:
                return read(self._path, source)
        except HereaboutsError as error:
            if running:
                log.warning("%s The bundle from before keeps running.", error)
                return _Failed(f"The new bundle is not used. {error}")
            if not self._service:
                raise
            if self._tried:  # no file yet is no fault
                self._passed_over = f"The bundle is not used. {error}"
                log.warning("%s", error)
        with suppress(HereaboutsError):
            if self._copy:
                return self._explained(read(self._copy, source))
        # A home that was taught goes on. Any other would ask for places that it should know.
        if not self._passed_over or Store.of(self._settings).exists():
            return _Failed(GETTING_READY, empty_due_s=0)
        log.warning("Waiting for a bundle at %s, with the camera off.", self._path)
        return _Failed(self._passed_over)

    def _load_empty(
        self, source: SourceFormat, frames: list[Image], stop: threading.Event
    ) -> Loaded | _Failed:
        try:
            bundle = self._empty(self._settings, source, frames, stop)
            return self._explained(put_to_work(self._settings, bundle, live=True, make=self._make))
        except HereaboutsError as error:
            if stop.is_set():
                return _Failed(GETTING_READY, empty_due_s=0)
            if not self._service:
                raise
            say(f"{error} Trying again.")
            return _Failed(f"Not ready. {error}", time.monotonic() + RETRY_AFTER_S)

    def _explained(self, loaded: Loaded) -> Loaded:
        notice = " ".join(filter(None, [self._passed_over, loaded.notice]))
        return loaded._replace(notice=notice or None)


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
    try:
        return put_to_work(settings, bundle, live=live, make=make)._replace(path=path)
    except HereaboutsError as error:
        raise HereaboutsError(f"{path}: {error}") from error


def put_to_work(
    settings: Settings, bundle: Bundle, *, live: bool, make: Callable[..., Recogniser] = Recogniser
) -> Loaded:
    """On a camera the wearer's lessons are added. A file gets the same answers on any machine."""
    options = settings.threads, settings.private_places, live, settings.unworn_after_s
    recogniser, store, notice = make(bundle, *options), Store.of(settings), None
    if live and store.exists():
        taught, notice = Changes(store, recogniser.tutor).resume()
        if taught:
            recogniser.remember(0, taught)
    elif live and not bundle.manifest.places and (others := store.others()):
        notice = (
            f"No places yet under this name. To use those taught under another, rename "
            f"{others[0]} to {store.folder.name}, and restart."
        )
    return Loaded(None, bundle, recogniser, notice)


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


def _stamp(path: Path | None) -> _Stamp:
    if not path:
        return None
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
