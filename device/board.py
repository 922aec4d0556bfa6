"""How warm a single-board computer is, and whether its supply sags."""

from dataclasses import dataclass
from pathlib import Path

# A Pi throttles itself at 80 °C, which is too late for something worn.
WARM_C, HOT_C = 65, 75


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


def heat(temperature_c: int | None) -> float:
    """Return 0 up to WARM_C, rising to 1 at HOT_C."""
    return min(max(((temperature_c or 0) - WARM_C) / (HOT_C - WARM_C), 0), 1)


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="replace").strip("\0\n")
    except OSError:
        return None
