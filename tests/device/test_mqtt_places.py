"""The topics for teaching, the last place and the time spent, through a real broker."""

import json
import time
from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from hereabouts.device.mqtt.publisher import Publisher
from hereabouts.device.mqtt.time_spent import TimeSpent
from hereabouts.device.status import Status
from tests.device import rig
from tests.mosquitto import Subscriber, eventually

ROOT, CONFIG = "hereabouts/anna/", "homeassistant/device/hereabouts_anna/config"
MANIFEST = rig.manifest(("desk", "sink", "bath"))


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("hereabouts.device.mqtt.link.FRESH_S", 10.0)


def at(place, manifest=MANIFEST, **fields):
    return Status(manifest, online=True, place=place, **fields)


def publisher(settings, commands=None, manifest=MANIFEST):
    put = print if commands is None else commands.append
    return Publisher(settings, put, Status(manifest), await_broker=True)


def retained(broker):
    with Subscriber(broker.port) as late:
        late.publish("sync", "done")
        late.await_payload("sync", "done")
    return {m.topic.removeprefix(ROOT): m.payload for m in late.messages if m.retained}


def components(heard):
    return json.loads(eventually(lambda: heard.latest(CONFIG)))["components"]


def test_each_topic_gives_its_command_even_twice(networked, heard):
    commands = []
    sent = [
        ("teach", "Küche", ("teach", "Küche", "")),
        ("teach", "Küche", ("teach", "Küche", "")),
        ("teach", b"\xff", ("teach", "\udcff", "")),
        ("forget", "desk", ("forget", "desk", "")),
        ("rename", '{"place": "desk", "to": "study"}', ("rename", "desk", "study")),
        ("rename", "study", ("rename", "", "")),
        ("undo", "", ("undo", "", "")),
    ]
    with publisher(networked, commands):
        for topic, payload, _ in sent:
            heard.publish(f"{ROOT}{topic}/set", payload)
        eventually(lambda: len(commands) == len(sent))
    assert [(c.action, c.name, c.new_name) for c in commands] == [each[2] for each in sent]
    assert not any(command.retained for command in commands)


@pytest.mark.parametrize("running", [False, True])
def test_a_retained_command_is_marked_and_withdrawn(networked, broker, heard, running):
    commands, topic = [], f"{ROOT}undo/set"
    if not running:
        heard.publish(topic, "old", retain=True)
    with publisher(networked, commands):
        if running:
            heard.publish(topic, "old", retain=True)
        heard.await_payload(topic, "")
        heard.publish(f"{ROOT}teach/set", "desk")
        eventually(lambda: len(commands) >= 2)
    assert [(c.action, c.retained) for c in commands] == [("undo", True), ("teach", False)]
    assert "undo/set" not in retained(broker)


def test_a_command_that_was_held_up_says_so(networked, broker, heard):
    commands = []
    with publisher(networked, commands):
        broker.freeze()
        heard.client.publish(f"{ROOT}teach/set", "desk")
        time.sleep(0.3)
        broker.thaw()
        assert eventually(lambda: commands)[0].waited_s >= 0.3


def test_no_command_of_a_flood_is_lost_before_the_queue_sees_it(networked, heard):
    commands = []
    with publisher(networked, commands):
        for number in range(300):
            heard.client.publish(f"{ROOT}teach/set", str(number))
        eventually(lambda: len(commands) == 300, 30)


def test_no_controls_are_offered_where_they_would_be_refused(networked, heard):
    with publisher(replace(networked, teach_over_network=False)):
        commanded = [key for key, part in components(heard).items() if "command_topic" in part]
    assert commanded == ["paused"]


def test_a_device_with_no_bundle_appears_and_removes_nothing(networked, broker, heard):
    with publisher(networked, manifest=None) as device:
        device.update(Status(lesson="No network. " * 40))
        assert {"add", "lesson"} <= components(heard).keys()
        eventually(lambda: len(heard.latest(f"{ROOT}lesson") or "") == 255)
        device.update(at("desk"))
        heard.await_payload(f"{ROOT}place", "desk")
    before = retained(broker)
    with publisher(networked, manifest=None):
        pass
    assert retained(broker) == before and "in_desk" in before[CONFIG]


def test_the_last_place_outlasts_gaps_a_restart_and_a_new_name(networked, heard):
    last, seen = f"{ROOT}last_place", f"{ROOT}last_seen"
    with publisher(networked) as device:
        for status in (at("desk"), at("elsewhere"), at(None, blind="dark")):
            device.update(status)
        heard.await_payload(f"{ROOT}sight", "dark")
    heard.await_payload(f"{ROOT}sight", "no camera")
    assert heard.latest(last) == "desk"
    when = heard.latest(seen)
    heard.messages.clear()
    with publisher(networked) as device:
        heard.await_payload(seen, when)
        assert set(heard.payloads(last)) == {"desk"}
        device.update(at(None, rig.manifest(("study", "sink"), ids={"study": "desk"})))
        heard.await_payload(last, "study")
        assert components(heard)["in_desk"]["name"] == "study"
        device.update(at(None, rig.manifest(("sink",))))
        heard.await_payload(last, "None")
        heard.await_payload(seen, "None")


def test_a_private_place_is_never_retained_or_timed(networked, broker, heard):
    with publisher(networked) as device:  # before it is made private
        device.update(at("bath"))
        heard.await_payload(f"{ROOT}place", "bath")
    assert retained(broker)["last_place"] == "bath"
    heard.await_payload(f"{ROOT}availability", "offline")
    heard.messages.clear()
    with publisher(replace(networked, private_places=("Bath",))) as device:
        for place in (None, "desk", "bath"):
            device.update(at(place))
            heard.await_payload(f"{ROOT}place", str(place))
            left = retained(broker)
            assert left["last_place"] == ("desk" if place == "desk" else "None")
            assert (left["last_seen"] == "None") == (place != "desk")
        assert heard.latest(f"{ROOT}last_place") == "bath"
    assert components(heard)["time_bath"] == {"platform": "sensor"}  # which removes it
    assert heard.payloads(f"{ROOT}time/desk") and not heard.payloads(f"{ROOT}time/bath")


def test_a_new_place_never_takes_the_number_of_a_forgotten_one(networked, heard):
    def numbers(*places):
        heard.messages.clear()
        with publisher(networked, manifest=rig.manifest(places)):
            parts = components(heard)
        heard.await_payload(f"{ROOT}availability", "offline")
        return [parts[f"time_{place}"]["default_entity_id"][-1] for place in places]

    assert numbers("desk", "sink") == ["1", "2"]
    assert numbers("sink", "piano") == ["2", "3"]
    assert numbers("desk", "piano") == ["1", "3"]


def hours(stays, private=()):
    """Return the last total of each place, after a turn of the loop for each (place, seconds)."""
    spent, now_s, messages = TimeSpent("", private, "today"), 0.0, []
    for place, seconds in [*stays, (None, 0)]:
        messages += spent.update(at(place), now_s)
        now_s += seconds
    totals = [(m.topic.removeprefix("time/"), json.loads(m.payload)["hours"]) for m in messages]
    for place in dict(totals):
        assert all(a <= b for a, b in pairwise(h for each, h in totals if each == place))
    return Counter(dict(totals))


@given(
    st.lists(st.tuples(st.sampled_from([*MANIFEST.places, "elsewhere", None]), st.floats(0, 40)))
)
def test_the_totals_are_the_time_that_was_spent(stays):
    totals = hours(stays, private=["bath"])
    assert "bath" not in totals
    for place in ("desk", "sink", "elsewhere"):
        truth_s = sum(seconds for each, seconds in stays if each == place)
        assert totals[place] * 3600 == pytest.approx(truth_s, abs=0.5)


def test_time_that_could_be_anywhere_is_not_counted():
    assert not hours([("desk", 3600)])["desk"]  # the loop stood still
    assert not hours([("desk", 30), ("elsewhere", 30)], private=["forgotten"])
