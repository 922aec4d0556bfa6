import os

import pytest

from tests.device.home_assistant.house import Clock, HomeAssistant


@pytest.fixture
def clock(monkeypatch):
    """The clock of Home Assistant and of each publisher. The connections keep the real one."""
    clock = Clock()
    monkeypatch.setattr("hereabouts.device.mqtt.publisher.time", clock)
    monkeypatch.setattr("hereabouts.device.mqtt.link.FRESH_S", 20.0)
    return clock


@pytest.fixture
def hass(tmp_path, broker, heard, clock):
    if not (python := os.environ.get("HEREABOUTS_HASS_PYTHON")):
        pytest.skip("set HEREABOUTS_HASS_PYTHON, or run .ci/home-assistant")
    instance = HomeAssistant(python, tmp_path / "hass", broker.port, heard, clock)
    yield instance
    instance.stop()
