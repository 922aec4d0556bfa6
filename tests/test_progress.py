import signal
import threading
import time

import pytest

from hereabouts.export.progress import interruptible, on_all_cores

STEPS = 3000


@pytest.fixture(autouse=True)
def _two_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 2)


@pytest.fixture(autouse=True)
def _ctrl_c_is_heard():
    """A process that a script started in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_results_keep_the_order_of_the_items():
    assert on_all_cores(lambda s: time.sleep(s) or s, [0.05, 0, 0.01], "") == [0.05, 0, 0.01]


@pytest.mark.parametrize(
    ("trouble", "raised"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
    ids=["an error", "Ctrl-C"],
)
def test_long_work_is_given_up(trouble, raised):
    started, done = threading.Event(), []

    def long_work():
        for step in interruptible(range(STEPS)):
            started.set()
            done.append(step)
            time.sleep(0.01)

    with pytest.raises(raised):
        on_all_cores(lambda job: job(), [long_work, lambda: started.wait() and trouble()], "")
    assert 0 < len(done) < STEPS
