"""Against real Home Assistant core and Mosquitto, with the loop's real timing."""

import json
import time

import pytest

from hereabouts.device.control.pause import Pause
from hereabouts.device.mqtt.publisher import Publisher
from hereabouts.device.status import Status
from hereabouts.models.events import NextObjectEvent
from tests.device import rig
from tests.mosquitto import eventually

pytestmark = pytest.mark.optin

PLACE, WORN, PAUSED = "sensor.anna_place", "binary_sensor.anna_worn", "switch.anna_paused"
DESK, SINK, NEXT = "binary_sensor.anna_desk", "binary_sensor.anna_sink", "event.anna_next_object"
AWKWARD = 'Küche "{{ 1/0 }}" \\ o\'clock 🍳'
MANIFEST = rig.manifest(("desk", "sink", "sofa"), objects=("kettle", "42"))


def test_discovery_pause_and_retraining(hass, networked, world):
    places = ("desk", "sink", AWKWARD, "007", "on")
    rig.save_bundle(networked.bundle, places, objects=("kettle",), counts_people=True)
    world.people = 2
    hass.start()
    with rig.Device(networked, world):
        hass.await_state(PLACE, "desk")
        hass.await_state("sensor.anna_people", "2")
        assert [hass.state(name) for name in (DESK, SINK, WORN, PAUSED)] == ["on", "off"] * 2
        assert hass.ask()["disabled"]["sensor.anna_temperature"]
        for place in (*places[1:], "elsewhere"):
            world.place = place
            hass.await_state(PLACE, place)
            lit = [name for name, state in hass.ask()["states"].items() if state == "on"]
            assert len(set(lit) - {WORN, PLACE}) == (place != "elsewhere")
        world.place, world.reaching = "desk", ["kettle"]
        eventually(lambda: hass.state(NEXT) != "unknown")

        hass.ask(["switch", "turn_on", {"entity_id": PAUSED}])
        hass.await_state(PAUSED, "on")
        assert [hass.state(name) for name in (PLACE, DESK, WORN)] == ["unknown"] * 3
        eventually(lambda: not world.open_now)
        hass.ask(["switch", "turn_off", {"entity_id": PAUSED}])
        hass.await_state(PLACE, "desk")
        Pause(networked.state_dir).pause()
        hass.await_state(PAUSED, "on")
        hass.ask(["switch", "turn_off", {"entity_id": PAUSED}])
        time.sleep(1.5)
        assert (hass.state(PAUSED), world.open_now) == ("on", 0)
        Pause(networked.state_dir).resume()
        hass.await_state(PLACE, "desk")

        rig.save_bundle(networked.bundle, ("piano", "sink"))  # removes the current place
        hass.await_state(PLACE, "elsewhere")
        eventually(lambda: not {DESK, NEXT} & hass.ask()["disabled"].keys())
        world.place = "piano"
        hass.await_state("binary_sensor.anna_piano", "on")
        assert (hass.state(SINK), hass.state(DESK)) == ("off", None)
    hass.await_state(PLACE, "unavailable")


def test_restarts(hass, networked, world, broker):
    rig.save_bundle(networked.bundle, objects=("kettle",), counts_people=True)
    with rig.Device(networked, world):  # before Home Assistant has ever run
        hass.start()
        hass.await_state(PLACE, "desk", 5)
        world.place = "elsewhere"
        hass.await_state(PLACE, "elsewhere")
        hass.stop()
        world.place = "sink"
        rig.save_bundle(networked.bundle, ("piano", "sink"))
        hass.start()
        hass.await_state(SINK, "on", 5)
        eventually(lambda: len(hass.ask()["disabled"]) == 10)  # five are diagnostics
        assert not {DESK, NEXT} & hass.ask()["disabled"].keys()
        broker.kill()
        hass.await_state(PLACE, "unavailable")
        world.place = "piano"
        broker.start()
        hass.await_state(PLACE, "piano", 30)  # Home Assistant retries every ten seconds
        hass.stop()
    hass.start()
    time.sleep(2)
    assert hass.state(PLACE) == "unavailable"


def at(place, **fields):
    return Status(MANIFEST, **{"online": True, "place": place, "worn": True} | fields)


@pytest.fixture
def anna(networked, heard):
    with Publisher(networked, print) as publisher:
        publisher.update(at(None))
        heard.await_payload("hereabouts/anna/availability", "online")
        yield publisher


def hold(publisher, status, seconds, reach=None):
    publisher.update(status, [NextObjectEvent(0, reach, 0.8, (1, 2, 3, 4))] if reach else [])
    for _ in range(round(seconds * 20)):
        time.sleep(0.05)
        publisher.update(status)


def telling(payload):
    return [{"action": "mqtt.publish", "data": {"topic": "told", "payload": payload}}]


def test_lights_follow_me(hass, anna, heard):
    lamp = {"name": "lamp", "command_topic": "lamp"}
    heard.publish("homeassistant/light/lamp/config", json.dumps(lamp), retain=True)
    inputs = {"here": [DESK, "binary_sensor.anna_sofa"], "lights": {"entity_id": "light.lamp"}}
    hass.start(lights_follow_me=inputs | {"away_for": {"seconds": 1}})
    hold(anna, at(None), 3)
    hold(anna, at("desk"), 0.5)
    assert heard.payloads("lamp") == ["ON"]
    for status in (at("elsewhere"), at(None), at(None, paused=True), at("sink", online=False)):
        hold(anna, at("sink"), 0.3)
        hold(anna, status, 1.4)
    hold(anna, at("sofa"), 1.4)
    assert heard.payloads("lamp") == ["ON"]  # and not again on coming back online
    hold(anna, at("sink"), 1.6)
    assert heard.payloads("lamp") == ["ON", "OFF"]


def test_remind_me_when_i_reach_for(hass, anna, heard):
    inputs = {"next_object": NEXT, "object": "42", "reminder": telling("reminder")}
    hass.start(remind_me_when_i_reach_for=inputs | {"cooldown": {"seconds": 2}})
    hold(anna, at("desk"), 3)
    hold(anna, at("desk"), 0.4, "kettle")
    assert not heard.payloads("told")
    hold(anna, at("desk"), 0.4, "42")
    hold(anna, at("desk"), 2, "42")
    hold(anna, at("desk", online=False), 0.4)
    hold(anna, at("desk"), 0.4)
    assert heard.payloads("told") == ["reminder"]
    hold(anna, at("desk"), 0.5, "42")
    assert heard.payloads("told") == ["reminder"] * 2


def test_offline_or_unworn(hass, anna, heard):
    inputs = {"worn": WORN, "lasting": {"seconds": 2}, "tell": telling("{{ trigger.id }}")}
    hass.start(offline_or_unworn=inputs)
    hold(anna, at("desk"), 3)
    heard.messages.clear()
    hold(anna, at(None, worn=False), 0.4)
    hold(anna, at(None, online=False), 0.4)
    hold(anna, at(None, paused=True, worn=None), 2.5)
    assert not heard.payloads("told")
    hold(anna, at(None, worn=False), 2.6)
    hold(anna, at(None, online=False), 2.6)
    assert heard.payloads("told") == ["unworn", "offline"]
