"""How the processes of one machine find each other and send commands to a running loop.

Each has a socket in Linux's abstract namespace, which is not on the network, is the same under
every HOME, and vanishes with its process. Other systems have none, and so find no peers.
"""

import os
import re
import socket
import struct
import sys
import threading
import uuid
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated, BinaryIO, Literal, NamedTuple

import msgspec

from hereabouts.device.control.commands import Said
from hereabouts.device.control.wearers import key_of
from hereabouts.device.settings import Settings, is_default_state_dir
from hereabouts.models.bundle import Manifest
from hereabouts.models.camera import CameraNote

PREFIX = "hereabouts"
_SILENT_AFTER_S = 10
_LENGTH = struct.Struct("I")
_CREDENTIALS = struct.Struct("iII")  # process, user and group


class SetPause(msgspec.Struct, tag=True):
    """Set or lift the pause that another state folder holds. The wearer's own is out of reach."""

    holder: Annotated[str, msgspec.Meta(pattern=r"^from-\w+\Z")]
    on: bool


class ShareFrames(msgspec.Struct, tag=True):
    source_key: str
    rotation_deg: int
    camera_size: tuple[int, int] | None


ChangeAction = Literal["teach", "forget", "rename", "undo"]


class Change(msgspec.Struct, tag=True):
    action: ChangeAction
    names: tuple[bytes, bytes]  # the place and its new name, which a shell may give as any bytes


class ShareBundle(msgspec.Struct, tag=True):
    pass


Request = SetPause | ShareFrames | Change | ShareBundle


class Reply(msgspec.Struct):
    """A command gets any number of these. An empty one says that the loop is still there."""

    paused: bool = False
    error: str | None = None
    t: float = 0  # of the frame, on the monotonic clock
    shape: tuple[int, ...] = ()
    pixels: bytes = b""
    note: CameraNote | None = None
    said: Said | None = None
    manifest: Manifest | None = None  # of the bundle, with these parts
    parts: dict[str, bytes] = {}


Replies = Generator[Reply, None, None]
Kind = Literal["loop", "camera"]  # one that takes commands, or one that is open


class Peer(NamedTuple):
    """The fields of a socket's name, which every local user can read."""

    kind: str
    scope: str  # the same for all default state folders; a chosen one stands alone
    folder: str
    wearer: str
    unique: str

    @classmethod
    def of(cls, kind: Kind, settings: Settings) -> "Peer":
        folder = key_of(os.path.realpath(settings.state_dir))
        scope = "default" if is_default_state_dir(settings.state_dir) else folder
        return cls(kind, scope, folder, key_of(settings.name), uuid.uuid4().hex[:12])

    @property
    def address(self) -> str:
        return "/".join([f"\0{PREFIX}", *self])


def peers(kind: Kind) -> list[Peer]:
    if sys.platform != "linux":
        return []
    table = Path("/proc/net/unix").read_text(errors="replace")
    found = re.findall(rf"(?m) @{PREFIX}/({kind})" + r"/(\w+)" * 4 + "$", table)
    return sorted({Peer(*fields) for fields in found})


@contextmanager
def announcing(kind: Kind, settings: Settings) -> Iterator[socket.socket | None]:
    """Be among the `peers` for the length of the block."""
    if sys.platform != "linux":
        yield None
        return
    with socket.socket(socket.AF_UNIX) as named:
        named.bind(Peer.of(kind, settings).address)
        yield named


@contextmanager
def serving(settings: Settings, obey: Callable[[Request, int], Replies]) -> Iterator[None]:
    """Pass each command, with its sender's user id, to `obey` on a thread of its own."""
    ended = threading.Event()

    def accept(listener: socket.socket) -> None:
        while not ended.is_set():
            try:
                connection, _ = listener.accept()
            except OSError:  # shut down, or out of descriptors for now
                ended.wait(1)
                continue
            if _is_trusted(_user_of(connection), settings.state_dir):
                threading.Thread(target=answer, args=[connection], daemon=True).start()
            else:
                connection.close()

    def answer(connection: socket.socket) -> None:
        connection.settimeout(_SILENT_AFTER_S)
        gone = suppress(OSError, msgspec.DecodeError)
        with gone, connection, connection.makefile("rb") as stream:
            command = msgspec.msgpack.decode(_receive(stream), type=Request)
            with closing(obey(command, _user_of(connection))) as replies:
                for reply in replies:
                    if ended.is_set():
                        break
                    _send(connection, reply)

    with announcing("loop", settings) as listener:
        if listener:
            listener.listen()
            threading.Thread(target=accept, args=[listener], name="commands", daemon=True).start()
        try:
            yield
        finally:
            ended.set()
            if listener:
                listener.shutdown(socket.SHUT_RDWR)  # which wakes `accept`


def ask(peer: Peer, command: Request, trusting: Path | None = None) -> Replies:
    """Yield a loop's replies, if it gives any. It must be one that the folder `trusting` trusts."""
    with suppress(OSError, msgspec.DecodeError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SILENT_AFTER_S)
        connection.connect(peer.address)
        if trusting and not _is_trusted(_user_of(connection), trusting):
            return
        _send(connection, command)
        with connection.makefile("rb") as stream:
            while message := _receive(stream):
                yield msgspec.msgpack.decode(message, type=Reply)


def is_in_group(user: int, group: int | str) -> bool:
    import grp  # Windows has neither
    import pwd

    try:
        account = pwd.getpwuid(user)
        number = grp.getgrnam(group).gr_gid if isinstance(group, str) else group
    except KeyError:
        return False
    return number in os.getgrouplist(account.pw_name, account.pw_gid)


def _is_trusted(user: int, state_dir: Path) -> bool:
    """Trust root, this user, and those who could lift the pause anyway by changing the folder."""
    if user in (0, os.geteuid()):
        return True
    try:
        status = state_dir.stat()
    except OSError:
        return False
    group_writes = bool(status.st_mode & 0o020)
    return user == status.st_uid or (group_writes and is_in_group(user, status.st_gid))


def _user_of(connection: socket.socket) -> int:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return _CREDENTIALS.unpack(credentials)[1]


def _send(connection: socket.socket, message: Request | Reply) -> None:
    content = msgspec.msgpack.encode(message)
    connection.sendall(_LENGTH.pack(len(content)) + content, socket.MSG_NOSIGNAL)


def _receive(stream: BinaryIO) -> bytes:
    header = stream.read(_LENGTH.size)
    return stream.read(*_LENGTH.unpack(header)) if len(header) == _LENGTH.size else b""
