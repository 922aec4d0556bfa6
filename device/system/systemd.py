"""Readiness, status and watchdog messages for systemd. Without it, these do nothing."""

import os
import socket
import time
from contextlib import suppress


class Watchdog:
    def __init__(self) -> None:
        self._address = os.environ.get("NOTIFY_SOCKET", "")
        self._period_s = int(os.environ.get("WATCHDOG_USEC", 20_000_000)) / 1e6 / 4
        self._due_s = 0.0
        self._status = ""

    def feed(self, status: str) -> None:
        """Say that the loop has turned. `status` shows in `systemctl status`."""
        now_s = time.monotonic()
        if not self._address or (now_s < self._due_s and status == self._status):
            return
        self._due_s, self._status = now_s + self._period_s, status
        address = "\0" + self._address[1:] if self._address[0] == "@" else self._address
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto(f"READY=1\nWATCHDOG=1\nSTATUS={status}".encode(), address)
