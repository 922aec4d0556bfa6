"""What the loop knows after each turn."""

from dataclasses import dataclass

from msgspec import Struct

from hereabouts.models.bundle import Manifest


class Diagnostics(Struct, frozen=True):
    backend: str
    analysed_fps: float
    cpu_percent: int  # of one core
    temperature_c: int | None
    undervoltage: bool | None


@dataclass(frozen=True)
class Status:
    manifest: Manifest | None = None  # None until the first bundle
    online: bool = False  # false while there is no bundle, or the camera has failed
    paused: bool = False
    place: str | None = None
    private: bool = False
    worn: bool | None = None
    people: int | None = None
