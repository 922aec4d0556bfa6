import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.mosquitto import eventually

BLUEPRINTS = Path(__file__).parents[3] / "deploy" / "blueprints"


class HomeAssistant:
    def __init__(self, python, folder, port, heard):
        self._command = [python, "-I", Path(__file__).with_name("core.py"), folder, str(port)]
        self._folder, self._heard, self._process = folder, heard, None
        shutil.copytree(BLUEPRINTS, folder / "blueprints" / "automation")

    def start(self, **blueprints):
        """Start with one automation for each blueprint named, and wait for the birth message."""
        automations = [
            {"alias": name, "use_blueprint": {"path": f"{name}.yaml", "input": inputs}}
            for name, inputs in blueprints.items()
        ]
        (self._folder / "configuration.yaml").write_text(json.dumps({"automation": automations}))
        births = self._heard.payloads("homeassistant/status").count("online")
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.ask()
        eventually(
            lambda: self._heard.payloads("homeassistant/status").count("online") > births, 30
        )

    def stop(self):
        if self._process:
            complaints = self.ask()["complaints"]
            self._process.communicate(timeout=60)
            self._process = None
            # Home Assistant rejects a payload or a blueprint only in its log.
            own_connection = ("Error returned from MQTT", "Error talking to MQTT")
            assert not [line for line in complaints if not any(x in line for x in own_connection)]

    def ask(self, call=None):
        print(json.dumps(call), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def state(self, entity):
        return self.ask()["states"].get(entity)

    def await_state(self, entity, state, timeout_s=10):
        eventually(lambda: self.state(entity) == state, timeout_s)


@pytest.fixture
def hass(tmp_path, broker, heard):
    if not (python := os.environ.get("HEREABOUTS_HASS_PYTHON")):
        pytest.skip("set HEREABOUTS_HASS_PYTHON, or run .ci/home-assistant")
    instance = HomeAssistant(python, tmp_path / "hass", broker.port, heard)
    yield instance
    instance.stop()
