import logging
import os

import pytest
from msgspec import structs

from hereabouts.device import live, logs
from hereabouts.device.cameras import feed
from hereabouts.device.control import reloader
from hereabouts.device.settings import Settings
from tests.device import rig
from tests.mosquitto import Mosquitto, Subscriber


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("HEREABOUTS_STATE_DIR", str(tmp_path / "state"))
    monkeypatch.setattr("hereabouts.device.settings.SYSTEM_FILE", tmp_path / "no" / "service.toml")
    logs._say.cache_clear()
    yield
    logging.getLogger("hereabouts").setLevel(logging.NOTSET)  # `doctor` silences it


@pytest.fixture
def alone(monkeypatch):
    """Keep `pause` from finding the devices of any other process, a developer's own included."""
    monkeypatch.setattr("hereabouts.device.control.channel.PREFIX", f"test-{os.getpid()}")


@pytest.fixture
def hurried(monkeypatch):
    """Shorten the loop's waits. benchmarks/device/faults.py keeps the real ones."""
    monkeypatch.setattr(live, "TICK_S", 0.02)
    monkeypatch.setattr(live, "STALLED_AFTER_S", 0.2)
    monkeypatch.setattr(live, "OFFLINE_AFTER_S", 0.7)
    monkeypatch.setattr("hereabouts.models.privacy.SURE_AFTER_S", 0.1)
    monkeypatch.setattr(reloader, "SETTLE_S", 0.05)
    monkeypatch.setattr(feed, "REOPEN_AFTER_S", 0.05)


@pytest.fixture
def world():
    return rig.World()


@pytest.fixture
def settings(tmp_path):
    return Settings(name="anna", bundle=rig.save_bundle(tmp_path / "home.zip"), source=0, fps=30)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def heard(broker):
    with Subscriber(broker.port) as subscriber:
        yield subscriber


@pytest.fixture
def networked(settings, broker):
    return structs.replace(settings, mqtt=broker.url)
