"""The signals that ask a command to stop."""

import signal


def stop_signals() -> list[signal.Signals]:
    """Return those of Ctrl+C, of `kill` and, unless under nohup, of a dropped SSH session."""
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none
    if hang_up is None or signal.getsignal(hang_up) == signal.SIG_IGN:
        return [signal.SIGINT, signal.SIGTERM]
    return [signal.SIGINT, signal.SIGTERM, hang_up]
