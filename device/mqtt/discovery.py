"""The discovery payload that makes one wearer a device in Home Assistant."""

from importlib.metadata import version
from typing import Any

import msgspec

from hereabouts.device.mqtt.entities import Entities, slug


class _Component(msgspec.Struct):
    platform: str


class _Config(msgspec.Struct):
    components: dict[str, _Component]


def device_id(name: str) -> str:
    return f"hereabouts_{slug(name)}"


def configs(name: str, entities: Entities, previous: bytes, reborn: bool = False) -> list[bytes]:
    """Return the payloads that take Home Assistant from `previous` to these entities.

    A component with nothing but its platform is one to remove. Home Assistant may be down and miss
    that, so it stays in the payload until Home Assistant is next `reborn`. Then it is announced
    again first, since only what has been discovered since the start can be removed.
    """

    def identified(parts: Entities) -> Entities:
        return {
            key: part | {"unique_id": f"{device_id(name)}_{key}"} for key, part in parts.items()
        }

    gone = {key: part for key, part in _components(previous).items() if key not in entities}
    stages: list[dict[str, Any]] = [gone]
    if reborn and gone:
        recalled = {key: _least(name, part.platform) for key, part in gone.items()}
        stages = [identified(recalled), gone, {}]
    return [_payload(name, extra | identified(entities)) for extra in stages]


def _least(name: str, platform: str) -> dict[str, Any]:
    """Return a description that the platform accepts. It drops the keys that it does not know."""
    topic = f"hereabouts/{name}/removed"
    lists = {"event": {"event_types": ["removed"]}, "select": {"options": ["removed"]}}
    topics = {"state_topic": topic, "command_topic": topic}
    return {"platform": platform, **topics, **lists.get(platform, {})}


def _payload(name: str, components: dict[str, Any]) -> bytes:
    release = version("hereabouts")
    return msgspec.json.encode(
        {
            "device": {
                "identifiers": [device_id(name)],
                "name": name,
                "model": "Hereabouts",
                "sw_version": release,
            },
            "origin": {"name": "Hereabouts", "sw_version": release},
            "components": components,
        }
    )


def _components(payload: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(payload, type=_Config).components
    except (msgspec.DecodeError, UnicodeError):
        return {}
