"""The pause: two empty files, which outlast a reboot and fit on a full disk."""

import threading
from contextlib import suppress
from pathlib import Path

from hereabouts.device.logs import say
from hereabouts.device.settings import load_settings, system_file
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.files import sync_folder


def state_dir_of(config: Path | None) -> Path:
    """Return where the pause is kept. A mistake in the service's settings is no obstacle."""
    if not config:
        with suppress(HereaboutsError):
            return load_settings(system_file()).state_dir
    return load_settings(config).state_dir


class Pause:
    def __init__(self, state_dir: Path) -> None:
        self._own = state_dir / "paused-by-wearer"
        self._remote = state_dir / "paused-remotely"
        self._unsaved: set[Path] = set()  # pauses that hold although the disk refused them
        self._lock = threading.RLock()

    def is_on(self) -> bool:
        with self._lock:
            for marker in list(self._unsaved):
                self._set_or_say(marker, True)
            return self._is_set(self._own) or self._is_set(self._remote)

    def pause(self) -> None:
        self._set(self._own, True)

    def resume(self) -> None:
        self._set(self._remote, False)
        self._set(self._own, False)

    def toggle(self) -> None:
        """Act on the wearer's button."""
        with self._lock:
            if self.is_on():
                self._set_or_say(self._remote, False)
                self._set_or_say(self._own, False)
            else:
                self._set_or_say(self._own, True)

    def set_remotely(self, on: bool) -> None:
        """Act on a command from the network, which cannot lift the wearer's own pause."""
        self._set_or_say(self._remote, on)
        if not on and self._is_set(self._own):
            say("The wearer paused the camera; only `hereabouts resume` or the button lifts that.")

    def _is_set(self, marker: Path) -> bool:
        try:
            marker.stat()
        except (FileNotFoundError, NotADirectoryError):
            return marker in self._unsaved
        except OSError as error:
            say(
                f"{marker.parent}: {error.strerror}, so the camera stays off. Mend its permissions."
            )
        return True

    def _set_or_say(self, marker: Path, on: bool) -> None:
        try:
            self._set(marker, on)
        except HereaboutsError as error:
            say(str(error))

    def _set(self, marker: Path, on: bool) -> None:
        with self._lock:
            (self._unsaved.add if on else self._unsaved.discard)(marker)
            try:
                marker.parent.mkdir(parents=True, exist_ok=True)
                if not on:
                    marker.unlink(missing_ok=True)
                elif not marker.exists():
                    marker.touch()
                sync_folder(marker.parent)
            except OSError as error:
                raise HereaboutsError(
                    f"{marker}: the pause cannot be saved ({error.strerror}). "
                    "Check the folder's permissions and the free space."
                ) from error
            self._unsaved.discard(marker)
