#!/usr/bin/python3
"""systemctl, journalctl and reboot, for a root in which systemd does not run.

The unit's command runs as its user and must report that it is ready. Its sandbox is not applied.
"""

import ctypes
import os
import pwd
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

UNIT = Path("/etc/systemd/system/multi-user.target.wants/hereabouts.service")  # once enabled
LOG, PID = Path("/var/log/hereabouts.log"), Path("/run/hereabouts.pid")


def is_running():
    with suppress(FileNotFoundError, ProcessLookupError):
        return bool(Path("/proc", PID.read_text(), "cmdline").read_bytes())
    return False


def stop():
    if is_running():
        os.kill(int(PID.read_text()), signal.SIGTERM)
    deadline_s = time.monotonic() + 30
    while is_running():
        assert time.monotonic() < deadline_s, "the service does not stop"
        time.sleep(0.1)


def start():
    # The installer runs on the host's network, and the service belongs on the board's.
    assert ctypes.CDLL(None).setns(os.open("/run/network", os.O_RDONLY), 0) == 0
    unit = dict(line.split("=", 1) for line in UNIT.read_text().splitlines() if "=" in line)
    user, address = pwd.getpwnam(unit["User"]), f"hereabouts-ci-{time.time_ns()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, LOG.open("a") as log:
        channel.bind("\0" + address)
        channel.settimeout(90)
        service = subprocess.Popen(
            unit["ExecStart"].split(),
            user=user.pw_uid,
            group=user.pw_gid,
            extra_groups=os.getgrouplist(user.pw_name, user.pw_gid),
            umask=int(unit["UMask"], 8),
            cwd=unit["WorkingDirectory"],
            env={"HOME": user.pw_dir, "NOTIFY_SOCKET": "@" + address},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=log,
            start_new_session=True,
        )
        PID.write_text(str(service.pid))
        assert b"READY=1" in channel.recv(4096)


words = [Path(sys.argv[0]).name, *sys.argv[1:]]
if words in (["reboot"], ["systemctl", "restart", "hereabouts"]):
    stop()
    start()
elif words == ["systemctl", "status", "hereabouts"]:
    sys.exit(not is_running())
elif words == ["journalctl", "-u", "hereabouts"]:
    print(LOG.read_text(), end="")
else:
    if "hereabouts" in words and {"stop", "--now"} & set(words):
        stop()
    offline = [word for word in words if word != "--now"]
    os.execve(f"/bin/{words[0]}", offline, os.environ | {"SYSTEMD_OFFLINE": "1"})
