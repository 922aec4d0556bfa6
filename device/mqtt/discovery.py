"""The Home Assistant device of one wearer."""

import hashlib
import re
from importlib.metadata import version
from typing import Any

import msgspec

from hereabouts.models.bundle import Manifest
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.names import folded

HEARTBEAT_S = 15
_EXPIRY = {"expire_after": 3 * HEARTBEAT_S}  # for when the broker too is gone, and sends no will
_DIAGNOSTICS: dict[str, tuple[str, str, dict[str, str]]] = {
    "backend": ("sensor", "Back end", {}),
    "analysed_fps": ("sensor", "Analysed frames", {"unit_of_measurement": "fps"}),
    "cpu_percent": ("sensor", "CPU", {"unit_of_measurement": "%"}),
    "temperature_c": (
        "sensor",
        "Temperature",
        {"unit_of_measurement": "°C", "device_class": "temperature"},
    ),
    "undervoltage": (
        "binary_sensor",
        "Undervoltage",
        {"device_class": "problem", "payload_on": "True", "payload_off": "False"},
    ),
}


class _Component(msgspec.Struct):
    platform: str


class _Config(msgspec.Struct):
    components: dict[str, _Component]


def slug(text: str) -> str:
    """Return an id that no other text shares. It never holds `_`, which joins ids."""
    if re.fullmatch("[a-z0-9]+", text):
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()[:8]
    return "-".join([*re.findall("[a-z0-9]+", text.lower()), digest])


def device_id(name: str) -> str:
    return f"hereabouts_{slug(name)}"


def configs(name: str, manifest: Manifest, previous: bytes, reborn: bool = False) -> list[bytes]:
    """Return the payloads that take Home Assistant from `previous` to this manifest.

    A component with nothing but its platform is one to remove. Home Assistant may be down and miss
    that, so it stays in the payload until Home Assistant is next `reborn`. Then it is announced
    again first, since only what has been discovered since the start can be removed.
    """
    entities = _entities(name, manifest)
    gone = {key: part for key, part in _components(previous).items() if key not in entities}
    if not (reborn and gone):
        return [_payload(name, gone | entities)]
    recalled = {
        key: {
            "platform": part.platform,
            "unique_id": f"{device_id(name)}_{key}",
            "state_topic": f"hereabouts/{name}/removed",
            **({"event_types": ["removed"]} if part.platform == "event" else {}),
        }
        for key, part in gone.items()
    }
    return [_payload(name, extra | entities) for extra in (recalled, gone, {})]


def _entities(name: str, manifest: Manifest) -> dict[str, Any]:
    root = f"hereabouts/{name}"

    def entity(platform: str, label: str, topic: str, **more: Any) -> dict[str, Any]:
        return {"platform": platform, "name": label, "state_topic": f"{root}/{topic}", **more}

    options = list(dict.fromkeys([*manifest.places, ELSEWHERE]))
    entities = {
        "place": entity(
            "sensor", "Place", "place", device_class="enum", options=options, **_EXPIRY
        ),
        "worn": entity("binary_sensor", "Worn", "worn", icon="mdi:hat-fedora", **_EXPIRY),
        "paused": entity(
            "switch", "Paused", "paused", command_topic=f"{root}/paused/set", icon="mdi:eye-off"
        ),
    }
    for place in manifest.places:
        # Escaping every character keeps a name from being read as part of the template.
        literal = "".join(f"\\U{ord(letter):08x}" for letter in place)
        template = (
            f"{{{{ value if value == 'None' else 'ON' if value == '{literal}' else 'OFF' }}}}"
        )
        entities[f"in_{slug(folded(place))}"] = (
            entity(
                "binary_sensor", place, "place", device_class="occupancy", value_template=template
            )
            | _EXPIRY
        )
    if manifest.objects:
        entities["next_object"] = entity(
            "event", "Next object", "next_object", event_types=manifest.objects
        )
    if manifest.counts_people:
        entities["people"] = (
            entity("sensor", "People", "people", state_class="measurement") | _EXPIRY
        )
    for key, (platform, label, more) in _DIAGNOSTICS.items():
        entities[key] = entity(platform, label, "diagnostics", **more) | {
            "value_template": f"{{{{ value_json.{key} }}}}",
            "entity_category": "diagnostic",
            "enabled_by_default": False,
        }
    return {key: part | {"unique_id": f"{device_id(name)}_{key}"} for key, part in entities.items()}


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
            "availability_topic": f"hereabouts/{name}/availability",
            "components": components,
        }
    )


def _components(payload: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(payload, type=_Config).components
    except (msgspec.DecodeError, UnicodeError):
        return {}
