"""How warm a single-board computer is, and whether its supply sags."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Board:
    sys: Path = Path("/sys")

    def model(self) -> str | None:
        """Return the board's name, or None on a PC."""
        return _read(self.sys / "firmware/devicetree/base/model")

    def temperature_c(self) -> int | None:
        # A PC's first zone can be anything, and nobody wears one.
        text = self.model() and _read(self.sys / "class/thermal/thermal_zone0/temp")
        return round(int(text) / 1000) if text else None

    def undervoltage(self) -> bool | None:
        for monitor in self.sys.glob("class/hwmon/hwmon*"):
            if _read(monitor / "name") == "rpi_volt":
                return _read(monitor / "in0_lcrit_alarm") == "1"
        return None


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="replace").strip("\0\n")
    except OSError:
        return None
