"""Lessons on the card: a file for each memory, and a journal that names those in use.

A memory's file is named by its content and never changed. The journal is replaced in one step,
after them. So whenever the power is cut, either all of a change is there or none of it.
"""

import hashlib
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from hereabouts.device.control.wearers import named_wearer
from hereabouts.device.outputs import replacing, sync_folder
from hereabouts.device.settings import Settings
from hereabouts.device.teaching.lessons import Lessons
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.places.memory import Memory, pack_memories, unpack_memories

MOST_UNDONE = 10
_VERSION = 1
_LOCKED_FOR_S = 5


class DamagedError(HereaboutsError):
    pass


class _Version(msgspec.Struct):
    version: int


class _Journal(_Version):
    history: list[Lessons]  # the last is the present


def digest_of(memory: Memory) -> str:
    return _digest(pack_memories([memory]))


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._journal = folder, folder / "journal.json"

    @classmethod
    def of(cls, settings: Settings) -> "Store":
        """The lessons of a wearer with no name of their own outlast a change of host name."""
        wearer = named_wearer(settings)
        return cls(settings.state_dir / (f"lessons-{wearer}" if wearer else "lessons"))

    def history(self) -> list[Lessons]:
        """Return the states that `undo` can go back to, and last the present one."""
        try:
            content = self._journal.read_bytes()
            if msgspec.json.decode(content, type=_Version).version > _VERSION:
                raise HereaboutsError(f"{self.folder}: is from a newer Hereabouts. Upgrade it.")
            return msgspec.json.decode(content, type=_Journal).history or [Lessons()]
        except (FileNotFoundError, NotADirectoryError):
            return [Lessons()]
        except OSError as error:
            raise HereaboutsError(f"{self._journal}: {error.strerror}.") from error
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DamagedError(f"{self._journal}: is damaged.") from error

    def exists(self) -> bool:
        with suppress(OSError):
            return self._journal.exists()
        return True

    def others(self) -> list[Path]:
        """Return the folders of lessons that were taught under another `name`."""
        journals = self.folder.parent.glob(f"lessons*/{self._journal.name}")
        return sorted(path.parent for path in journals if path != self._journal)

    def memory(self, digest: str) -> Memory | None:
        """Return None for one that is lost or damaged, or that this version cannot read."""
        with suppress(OSError, ValueError, HereaboutsError):
            content = self._path(digest).read_bytes()
            return unpack_memories(content)[0] if _digest(content) == digest else None
        return None

    def history_to_change(self) -> list[Lessons]:
        """As `history`, but a damaged one makes way for a fresh start."""
        try:
            return self.history()
        except DamagedError:
            return [Lessons()]

    def save(
        self, before: Sequence[Lessons], after: Sequence[Lessons], memories: Iterable[Memory] = ()
    ) -> None:
        """Replace the history `before`. `memories` are those that are named for the first time."""
        from filelock import FileLock  # slow to import

        try:
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder.with_suffix(".lock"), timeout=_LOCKED_FOR_S):
                if self.history_to_change() != before:
                    raise HereaboutsError("Another device has just changed these lessons.")
                self._set_aside_if_damaged()
                try:
                    for content in (pack_memories([memory]) for memory in memories):
                        _write(self._path(_digest(content)), content)
                    journal = _Journal(_VERSION, list(after[-MOST_UNDONE - 1 :]))
                    _write(self._journal, msgspec.json.encode(journal))
                finally:
                    self._sweep()
        except OSError as error:
            raise _unsaved(self.folder, error) from error
        with suppress(OSError):  # some network drives refuse
            sync_folder(self.folder.parent)

    def _set_aside_if_damaged(self) -> None:
        try:
            self.history()
        except DamagedError:  # the memories may yet be rescued by hand
            aside = self.folder.with_name(f"damaged-{self.folder.name}")
            shutil.rmtree(aside, ignore_errors=True)
            self.folder.rename(aside)

    def _sweep(self) -> None:
        """Delete the memories that the journal no longer names, and what a power cut left."""
        with suppress(OSError, HereaboutsError):
            named = {self._path(each.memory) for state in self.history() for each in state.taught}
            for path in {*self.folder.glob("*.npz"), *self.folder.glob(".*.draft.*")} - named:
                path.unlink()

    def _path(self, digest: str) -> Path:
        return self.folder / f"{digest}.npz"


def _write(path: Path, content: bytes) -> None:
    try:
        with replacing(path) as draft:
            draft.write_bytes(content)
    except HereaboutsError as error:
        raise _unsaved(path.parent, error.__cause__) from error


def _unsaved(folder: Path, cause: BaseException | None) -> HereaboutsError:
    why = getattr(cause, "strerror", None) or "it is read-only, or in use"
    return HereaboutsError(f"{folder} cannot be written ({why}). Check the device's free space.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:24]
