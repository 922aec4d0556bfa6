"""What `pause` and `resume` do: one wearer if named, and otherwise every camera within reach."""

import time
from contextlib import suppress
from pathlib import Path

from hereabouts.device.control.camera_lock import CameraLock
from hereabouts.device.control.channel import Kind, Peer, Reply, SetPause, ask, peers
from hereabouts.device.control.pause import Pause
from hereabouts.device.control.wearers import key_of, named_wearer, named_wearers
from hereabouts.device.settings import Settings, load_settings, system_file
from hereabouts.models.errors import HereaboutsError

CLOSE_TIMEOUT_S = 10


class PauseSwitch:
    def __init__(self, config: Path | None, name: str | None) -> None:
        self._settings, self._has_config = _settings_of(config, name), bool(config)
        self._wearer = named_wearer(self._settings) if config else None
        if name:
            self._wearer = key_of(name)
        self._here = Peer.of("loop", self._settings)
        self._folder = self._settings.state_dir

    def pause(self) -> str:
        """Wait for the camera to close, and return what there is to tell."""
        try:
            Pause(self._folder, self._wearer).pause()
        finally:
            self._tell_other_folders(True)
        deadline_s = time.monotonic() + CLOSE_TIMEOUT_S
        while self._meant("camera") or CameraLock(self._settings).is_held(self._wearer):
            if time.monotonic() > deadline_s:
                raise HereaboutsError(
                    "The pause is saved, but a camera has not closed. If another user runs it, "
                    "pause as that user or with sudo. Otherwise cover it, or power off."
                )
            time.sleep(0.02)
        whom = f" {self._settings.name}" if self._wearer else ""
        if not peers("camera"):
            return f"Paused{whom}, in {self._folder}: the camera is off."
        others = (
            f"Paused{whom}, in {self._folder}. A camera with another `name` or `state_dir` is "
            "still on; to pause it, give its --name or --config."
        )
        if not self._wearer and self._here.scope == "default":  # all of them were meant
            raise HereaboutsError(others)
        return others

    def resume(self) -> str:
        """Lift no pause that may be another wearer's, and return what there is to tell."""
        own = Pause(self._folder, key_of(self._settings.name))
        if not self._wearer:
            named = named_wearers(self._folder)
            if len(named) == 1 and not (own.is_on() or self._has_config or system_file()):
                own = Pause(self._folder, *named)  # the only one who can be meant
            Pause(self._folder).resume()
        own.resume()
        if self._tell_other_folders(False):
            return f"Resumed, in {self._folder}. A device under another HOME stays paused."
        if not self._wearer and Pause(self._folder).is_on():
            return "Resumed, but another wearer stays paused. For them, give --name or --config."
        return "Resumed."

    def _meant(self, kind: Kind) -> list[Peer]:
        within_reach = (peer for peer in peers(kind) if peer.scope == self._here.scope)
        return [peer for peer in within_reach if self._wearer in (None, peer.wearer)]

    def _tell_other_folders(self, on: bool) -> bool:
        """Reach the loops under another HOME, and tell whether any of them is now paused."""
        command = SetPause(f"from-{self._here.folder}", on)
        loops = [peer for peer in self._meant("loop") if peer.folder != self._here.folder]
        replies = [next(ask(loop, command), Reply()) for loop in loops]
        return any(reply.paused for reply in replies)


def _settings_of(config: Path | None, name: str | None) -> Settings:
    """A mistake in the service's settings is no obstacle to a pause."""
    if not config:
        with suppress(HereaboutsError):
            return load_settings(system_file(), name=name)
    return load_settings(config, name=name)
