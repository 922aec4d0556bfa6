"""The pause: empty files, which outlast a reboot and fit on a full disk.

`paused-HOLDER.KEY` pauses one wearer. `paused-HOLDER` pauses all who share the folder, but for
those who have lifted it for themselves with `lifted-HOLDER.KEY`.
"""

import re
import threading
from pathlib import Path

from hereabouts.device.control.wearers import known_wearers
from hereabouts.device.logs import say
from hereabouts.device.outputs import sync_folder
from hereabouts.models.errors import HereaboutsError

WEARER, NETWORK = "by-wearer", "remotely"  # who can hold a pause, beside other state folders


class Pause:
    def __init__(self, state_dir: Path, wearer: str | None = None) -> None:
        """`wearer` is a key. Without one, this sets the pause for all, and is on if anyone's is."""
        self._folder, self._suffix = state_dir, f".{wearer}" if wearer else ""
        self._unsaved: set[str] = set()  # holders whose pause stands although the disk refused it
        self._writing = threading.RLock()

    def is_on(self) -> bool:
        """Never waits for another thread's writing, which a busy memory card can drag out."""
        if self._unsaved and self._writing.acquire(blocking=False):
            try:
                for holder in list(self._unsaved):
                    self.set_or_say(holder, True)
            finally:
                self._writing.release()
        if not self._suffix and (wearers := known_wearers(self._folder)):
            return any(Pause(self._folder, wearer).is_on() for wearer in wearers)
        return bool(self._holders())

    def pause(self) -> None:
        self._set(WEARER, True)

    def resume(self) -> None:
        for holder in self._holders():
            self._set(holder, False)

    def toggle(self) -> None:
        """Act on the wearer's button."""
        with self._writing:
            holders = self._holders()
            for holder in holders or [WEARER]:
                self.set_or_say(holder, not holders)

    def set_remotely(self, on: bool) -> None:
        """Act on a command from the network, which cannot lift the wearer's own pause."""
        self.set_or_say(NETWORK, on)
        if not on and self._holders() - {NETWORK}:
            say("The wearer paused the camera; only `hereabouts resume` or the button lifts that.")

    def set_or_say(self, holder: str, on: bool) -> None:
        try:
            self._set(holder, on)
        except HereaboutsError as error:
            say(str(error))

    def _holders(self) -> set[str]:
        holders = self._unsaved.copy()
        try:
            names = {path.name for path in self._folder.iterdir()}
        except (FileNotFoundError, NotADirectoryError):
            return holders
        except OSError as error:
            say(f"{self._folder}: {error.strerror}, so the camera stays off. Mend its permissions.")
            return {WEARER}
        for match in filter(None, (re.fullmatch(r"paused-([\w-]+)(.*)", name) for name in names)):
            holder, suffix = match.groups()
            lifted = f"lifted-{holder}{self._suffix}" in names
            if suffix == self._suffix or not (suffix or lifted):
                holders.add(holder)
        return holders

    def _set(self, holder: str, on: bool) -> None:
        marker = self._folder / f"paused-{holder}{self._suffix}"
        with self._writing:
            (self._unsaved.add if on else self._unsaved.discard)(holder)
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                if on:
                    _create(marker)
                else:
                    marker.unlink(missing_ok=True)
                if not self._suffix:
                    for exception in self._folder.glob(f"lifted-{holder}.*"):
                        exception.unlink(missing_ok=True)
                elif not on and (self._folder / f"paused-{holder}").exists():
                    _create(self._folder / f"lifted-{holder}{self._suffix}")
                sync_folder(self._folder)
            except OSError as error:
                raise HereaboutsError(
                    f"{marker}: the pause cannot be saved ({error.strerror}). "
                    "Check the folder's permissions and the free space."
                ) from error
            self._unsaved.discard(holder)


def _create(path: Path) -> None:
    if not path.exists():  # another user's file could not be touched
        path.touch()
