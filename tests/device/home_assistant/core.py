"""Home Assistant core with MQTT and automations, and no web server. Runs in its own Python.

Takes its folder and the broker's port. For each line of JSON on standard input, a service call or
null, it prints one line with every state, the registry and the warnings so far.
"""

import asyncio
import json
import logging
import sys

from homeassistant import bootstrap, config, core, loader
from homeassistant.config_entries import ConfigEntries, ConfigEntry
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component


class Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.lines = []

    def emit(self, record):
        self.lines.append(f"{record.name}: {self.format(record)}")


async def main(folder, port):
    complaints = Complaints()
    logging.getLogger().addHandler(complaints)
    hass = core.HomeAssistant(folder)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update({"http", "file_upload"})  # so that nothing listens
    yaml = await config.async_hass_config_yaml(hass)
    for domain in ("mqtt", "light", "automation"):
        assert await async_setup_component(hass, domain, yaml), complaints.lines
    if not hass.config_entries.async_entries("mqtt"):
        entry = ConfigEntry(
            domain="mqtt",
            version=2,
            minor_version=1,
            title="test",
            source="user",
            unique_id=None,
            options={},
            discovery_keys={},
            subentries_data=None,
            data={"broker": "127.0.0.1", "port": int(port), "protocol": "5"},
        )
        await hass.config_entries.async_add(entry)
    await hass.async_start()
    while line := await asyncio.to_thread(sys.stdin.readline):
        if call := json.loads(line):
            await hass.services.async_call(*call, blocking=True)
        registry = entity_registry.async_get(hass).entities
        answer = {
            "states": {state.entity_id: state.state for state in hass.states.async_all()},
            "disabled": {name: entry.disabled for name, entry in registry.items()},
            "complaints": complaints.lines,
        }
        print(json.dumps(answer), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
