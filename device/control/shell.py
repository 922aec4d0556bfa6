"""How the running loop answers a shell, and how `teach`, `save` and their like ask it."""

import os
import queue
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hereabouts.device.cameras.feed import Feed
from hereabouts.device.control import channel
from hereabouts.device.control.channel import (
    Change,
    Peer,
    Replies,
    Reply,
    Request,
    SetPause,
    ShareBundle,
    ShareFrames,
)
from hereabouts.device.control.commands import Command, Commands, Said
from hereabouts.device.control.sharing import share
from hereabouts.device.settings import Settings, load_settings, system_file
from hereabouts.device.teaching.teaching import Teaching
from hereabouts.models.bundle import Bundle
from hereabouts.models.errors import HereaboutsError

_STOPPED = "The device stopped before it had answered. Its log will say why."


def answer(
    settings: Settings,
    feed: Feed,
    commands: Commands,
    teaching: Teaching,
    request: Request,
    user: int,
) -> Replies:
    """Answer, in the running device, a request from another process."""
    if isinstance(request, SetPause):
        commands.put(Command("pause" if request.on else "resume", request.holder, "shell"))
        yield Reply(paused=commands.pause.is_on())
    elif isinstance(request, ShareFrames):
        yield from share(settings, feed, commands.pause, request, user)
    elif isinstance(request, Change):
        yield from _followed(request, commands)
    elif held := teaching.bundle():
        yield Reply(manifest=held.manifest, parts=dict(held.parts))
    else:
        yield Reply(error=f"There is nothing to save yet. {teaching.sentence}")


def _followed(request: Change, commands: Commands) -> Replies:
    heard: queue.SimpleQueue[Said] = queue.SimpleQueue()
    name, new_name = (text.decode(errors="surrogateescape") for text in request.names)
    commands.put(Command(request.action, name, "shell", new_name=new_name, tell=heard.put))
    said = None
    while not (said and said.succeeded is not None):
        said = None
        with suppress(queue.Empty):
            said = heard.get(timeout=1)
        yield Reply(said=said)


class Shell:
    def __init__(self, config: Path | None, name: str | None) -> None:
        self.config = config or system_file()
        self.settings = load_settings(self.config, name=name)
        self._named = bool(name or config)

    def change(self, action: channel.ChangeAction, name: str = "", to: str = "") -> Iterator[str]:
        """Yield what the device says until it is done. A refusal is raised."""
        names = name.encode(errors="surrogateescape"), to.encode(errors="surrogateescape")
        for reply in self._ask(Change(action, names)):
            if reply.said and reply.said.succeeded is False:
                raise HereaboutsError(reply.said.text)
            if reply.said:
                yield reply.said.text
                if reply.said.succeeded:
                    return
        raise HereaboutsError(_STOPPED)

    def bundle(self) -> Bundle:
        """Return what the device is running, with its lessons in it."""
        reply = next(self._ask(ShareBundle()), Reply(error=_STOPPED))
        if not reply.manifest:
            raise HereaboutsError(reply.error)
        return Bundle(reply.manifest, reply.parts)

    def _ask(self, request: Request) -> Replies:
        """The settings' wearer is meant, or else the only one, unless the user has named them."""
        if sys.platform != "linux":
            raise HereaboutsError(
                "A shell reaches a running device only on Linux. Here, teach it over MQTT."
            )
        here, folder = Peer.of("loop", self.settings), self.settings.state_dir
        near = [peer for peer in channel.peers("loop") if peer.folder == here.folder]
        own = [peer for peer in near if peer.wearer == here.wearer]
        meant = own if own or self._named else near
        if not meant:
            raise HereaboutsError(
                f"No device is running as {self.settings.name} in {folder}. Start `hereabouts "
                "run` on a camera, or give the --name or --config that it has."
            )
        if len(meant) > 1:
            raise HereaboutsError(
                f"{len(meant)} devices are running in {folder}. Give each a name of its own, and "
                "choose one with --name."
            )
        if not os.access(folder, os.W_OK) and folder.exists():
            raise HereaboutsError(f"Only those who may change {folder} may do this. Use sudo.")
        return channel.ask(meant[0], request, trusting=folder)
