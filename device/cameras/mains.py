"""The frequency of the mains, at twice which lamps flicker, as the time zone tells it."""

from pathlib import Path

# By ISO code. Japan has both, and counts as Tokyo's 50 Hz.
_AT_60_HZ = (
    "AG AI AS AW BL BM BR BS BZ CA CO CR CU DO EC FM GT GU GY HN HT KN KR KY LR MF MH MP MS MX NI "
    "PA PE PF PH PR PW SA SR SV SX TC TT TW US VE VG VI"
)
LOCAL_TIME = Path("/etc/localtime")
_ZONES = Path("/usr/share/zoneinfo/zone.tab")  # rows of country, position and zone


def mains_hz() -> int:
    """Return 50 or 60. A zone with no country, such as UTC, gets 50, as most of the world has."""
    zone = LOCAL_TIME.resolve().as_posix().rpartition("/zoneinfo/")[2]
    rows = map(str.split, _ZONES.read_text("utf-8").splitlines() if _ZONES.exists() else [])
    return 60 if any(row[2:3] == [zone] and row[0] in _AT_60_HZ.split() for row in rows) else 50
