"""Save changes to the user's tables so that each can be taken back, and none loses their work."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hereabouts.device.files import reading
from hereabouts.device.outputs import check_outputs, replacing, unwritable
from hereabouts.models.errors import HereaboutsError


@dataclass(frozen=True)
class Step:
    """A change, as the page shows it."""

    what: str
    clip: str
    t: float


@dataclass(frozen=True)
class _Swap:
    step: Step
    table: Path
    old: bytes | None  # None: there is no such file
    new: bytes | None


class History:
    def __init__(self) -> None:
        self._undos: list[_Swap] = []
        self._redos: list[_Swap] = []
        self._written: dict[Path, bytes | None] = {}

    def next_steps(self) -> dict[str, Step | None]:
        stacks = {"undo": self._undos, "redo": self._redos}
        return {name: swaps[-1].step if swaps else None for name, swaps in stacks.items()}

    def save(self, step: Step, table: Path, content: bytes | None) -> None:
        """Give a table new content, or with None remove it."""
        old = _content(table)
        if content == old:
            return
        check_outputs([table])
        if old is not None and old != self._written.get(table):
            _back_up(table, old)
        self._write(table, content)
        self._undos.append(_Swap(step, table, content, old))
        self._redos.clear()

    def undo(self) -> Step:
        return self._swap(self._undos, self._redos)

    def redo(self) -> Step:
        return self._swap(self._redos, self._undos)

    def _swap(self, due: list[_Swap], done: list[_Swap]) -> Step:
        if not due:
            raise HereaboutsError("There is no such change to take back.")
        swap = due[-1]
        if _content(swap.table) != swap.old:
            due[:] = [each for each in due if each.table != swap.table]
            raise HereaboutsError(
                f"{swap.table}: was changed by another program since, so it is left as it is."
            )
        self._write(swap.table, swap.new)
        due.pop()
        done.append(_Swap(swap.step, swap.table, swap.new, swap.old))
        return swap.step

    def _write(self, table: Path, content: bytes | None) -> None:
        if content is None:
            try:
                table.unlink()
            except OSError as error:
                raise unwritable(table, error.strerror) from error
        else:
            _put(table, content)
        self._written[table] = content


def _back_up(table: Path, content: bytes) -> None:
    """Keep a table as NAME.csv~. What was there moves to the first free NAME.csv.~1~, ~2~ ..."""
    latest = table.with_name(f"{table.name}~")
    if latest.is_file() and _content(latest) == content:
        return
    if os.path.lexists(latest):
        numbered = (table.with_name(f"{table.name}.~{number}~") for number in count(1))
        try:
            latest.rename(next(path for path in numbered if not os.path.lexists(path)))
        except OSError as error:
            raise unwritable(latest, error.strerror) from error
    _put(latest, content)


def _content(path: Path) -> bytes | None:
    if not path.exists():
        return None
    with reading(path) as file:
        return file.read()


def _put(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
