"""Everything that can be set, and the TOML file that sets it."""

import difflib
import os
import re
import socket
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field, structs

from hereabouts.device.files import read_text
from hereabouts.device.logs import log, may_be_address
from hereabouts.device.sources.limits import MAX_SIDE_PX
from hereabouts.models.errors import HereaboutsError

SYSTEM_FILE = Path("/etc/hereabouts/hereabouts.toml")
SYSTEM_STATE_DIR = Path("/var/lib/hereabouts")
_STATE_IN_HOME = ".hereabouts"

_Text = Annotated[str, Meta(min_length=1)]
_Side = Annotated[int, Meta(ge=16, le=MAX_SIDE_PX)]
_Pin = Annotated[int, Meta(ge=0, le=27)]
USB_CAMERA = r"[0-9]{1,3}|/dev/(video|v4l/).*"
_LIVE = f"(?i)picamera|jetson|{USB_CAMERA}|(?!file:)[a-z][a-z0-9+]+://.*"
_PATHS = ("bundle", "lens", "weights", "mqtt_ca_file", "mqtt_password_file", "state_dir")
_PLAIN_WORDS = {  # in place of those in msgspec's messages
    "`array`": "a list in [ ]",
    "`bool`": "true or false",
    "`float`": "a number",
    "`int`": "a whole number",
    "`str`": "text",
    "Invalid enum value": "Expected 0, 90, 180 or 270, got",
}


def _default_state_dir() -> Path:
    if chosen := os.environ.get("HEREABOUTS_STATE_DIR"):
        return Path(chosen)
    return SYSTEM_STATE_DIR if SYSTEM_STATE_DIR.is_dir() else Path.home() / _STATE_IN_HOME


def is_default_state_dir(folder: Path) -> bool:
    """Tell whether this is where some user's state goes when nothing else is chosen."""
    return folder == SYSTEM_STATE_DIR or folder.name == _STATE_IN_HOME


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys of the settings file. docs/running.md describes each."""

    name: str = field(default_factory=lambda: socket.gethostname().partition(".")[0])
    bundle: Path | None = None
    source: _Text | int | None = None  # None: the Pi's camera module if there is one, else camera 0
    rotation_deg: Literal[0, 90, 180, 270] = 0  # clockwise, to make a camera's frames upright
    camera_size: tuple[_Side, _Side] | None = None
    lens: Path | None = None  # these three matter only with no bundle
    fov_deg: Annotated[float, Meta(gt=0, lt=360)] | None = None  # across the upright frame
    weights: Path | None = None
    fps: Annotated[float, Meta(ge=0.1, le=240)] = 10
    threads: Annotated[int, Meta(ge=1, le=64)] = 1
    private_places: tuple[str, ...] = ()
    unworn_after_s: Annotated[float, Meta(ge=10)] = 180
    mqtt: str | None = None
    mqtt_username: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*\Z")] = "homeassistant"
    teach_over_network: bool = True
    button_gpio: _Pin | None = None
    light_gpio: _Pin | None = None
    state_dir: Path = field(default_factory=_default_state_dir)


def source_of(settings: Settings) -> str:
    if settings.source is None:
        return "picamera" if find_spec("picamera2") else "0"
    source = str(settings.source)
    if is_live(source):
        return source.strip()
    if may_be_address(source):
        raise HereaboutsError(
            "The source is neither a file that exists nor a URL such as rtsp://HOST/PATH. Correct "
            "`source` or --source. It is not repeated here, since it may hold a password."
        )
    return source


def is_live(source: str) -> bool:
    return bool(re.fullmatch(_LIVE, source.strip()))


def system_file() -> Path | None:
    """Return the installed service's settings file, if this machine has one."""
    return SYSTEM_FILE if SYSTEM_FILE.parent.is_dir() else None


def load_settings(path: Path | None, **overrides: Any) -> Settings:
    """Read a settings file, if given, and lay the overrides that are not None over it."""
    table = {}
    if path:
        table = _read_table(path)
        _convert(table, path)
        log.info("Settings: %s", path)
    given = {key: value for key, value in overrides.items() if value is not None}
    return _convert(table | given, "The command line")


def checked(settings: Settings) -> Settings:
    """Hold settings made in Python to a file's rules. Paths may be given as text or as paths."""
    return _convert(structs.asdict(settings), "Settings")


def _read_table(path: Path) -> dict[str, Any]:
    try:
        written = msgspec.toml.decode(read_text(path))
    except msgspec.DecodeError as error:
        raise HereaboutsError(
            f"{path}: is not valid TOML: {error}. Write one `key = value` a line, with text in "
            "straight quotes, Windows paths in single ones and a point in decimals."
        ) from error
    table = {}
    for spelling, value in written.items():
        key = spelling.lower().replace("-", "_")
        if key not in Settings.__struct_fields__:
            near = difflib.get_close_matches(key, Settings.__struct_fields__, n=1)
            known = ", ".join(Settings.__struct_fields__)
            hint = f"Did you mean `{near[0]}`?" if near else f"The keys are: {known}."
            raise HereaboutsError(f"{path}: `{spelling}` is not a setting. {hint}")
        if key in table or isinstance(value, dict):
            raise HereaboutsError(f"{path}: give `{key}` once, as `{key} = value`, in no section.")
        if isinstance(value, str) and (key in _PATHS or (key == "source" and not is_live(value))):
            value = path.parent / os.path.expanduser(value)  # noqa: PTH111
        table[key] = value
    return table


def _convert(table: dict[str, Any], where: object) -> Settings:
    for key in _PATHS:  # or the message about a missing file would repeat a password
        if re.search(r"(?i)\b(rtsp|rtmp|http|mqtt)s?:[/\\]", str(table.get(key))):
            raise HereaboutsError(
                f"{where}: `{key}` must be a path, not a URL. A stream is given as `source`."
            )
    if isinstance(table.get("source"), Path):
        table = table | {"source": str(table["source"])}
    try:
        return msgspec.convert(table, Settings, strict=False, dec_hook=lambda _, path: Path(path))
    except msgspec.ValidationError as error:
        # Such as: Expected `int | null`, got `str` - at `$.threads`
        cause, _, key = str(error).replace("`$.", "`").replace(" | null", "").rpartition(" - at ")
        for term, plain in _PLAIN_WORDS.items():
            cause = cause.replace(term, plain)
        raise HereaboutsError(f"{where}: {key} has a bad value. {cause}.") from error
