import json
import logging
import shutil
import ssl
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2 import Template
from msgspec.structs import replace

from hereabouts.device.control.pause import Pause
from hereabouts.device.live import live_steps
from hereabouts.device.loop import steps
from hereabouts.device.mqtt import discovery, entities, link, publisher
from hereabouts.device.mqtt.broker import new_client
from hereabouts.device.mqtt.probe import probe_broker
from hereabouts.device.mqtt.publisher import Publisher
from hereabouts.device.settings import Settings
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.writer import writing_video
from hereabouts.device.status import Status
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import NextObjectEvent
from hereabouts.models.names import name_fault
from tests.device import rig
from tests.mosquitto import PROGRAM, Mosquitto, Subscriber, eventually, free_port

pytestmark = pytest.mark.usefixtures("hurried")

PLACE, AVAILABILITY, PAUSED, COMMAND, NEXT, PEOPLE = (
    f"hereabouts/anna/{topic}"
    for topic in ("place", "availability", "paused", "paused/set", "next_object", "people")
)
ROOT = "hereabouts/anna/"
CONFIG = "homeassistant/device/hereabouts_anna/config"
MANIFEST = rig.manifest(objects=("kettle", "mug"))


def at(place):
    return Status(MANIFEST, online=True, place=place)


def reach(name):
    return [NextObjectEvent(0, name, 0.8, (1, 2, 3, 4))]


def test_state_comes_before_online_and_nothing_of_the_present_is_retained(
    networked, world, broker, heard
):
    with rig.Device(networked, world):
        heard.await_payload(AVAILABILITY, "online")
        order = [(message.topic, message.payload) for message in heard.messages]
        assert order.index((PLACE, "desk")) < order.index((AVAILABILITY, "online"))
        world.place, world.reaching = "sink", ["kettle"]
        event = json.loads(eventually(lambda: heard.latest(NEXT)))
        assert (event["event_type"], heard.latest(PLACE)) == ("kettle", "sink")
        with Subscriber(broker.port) as late:
            late.publish("sync", "done")
            late.await_payload("sync", "done")
        retained = {m.topic.removeprefix(ROOT) for m in late.messages if m.retained}
        lasting = {"availability", "places", "last_place", "last_seen", "numbering"}
        assert retained == {CONFIG, *lasting}
    heard.await_payload(AVAILABILITY, "offline")


def test_a_short_file_delivers_every_change(networked, world, heard, tmp_path):
    with writing_video(tmp_path / "walk.mp4", 10) as add:
        for index in range(6):
            add(Frame(index / 10, rig.texture(seed=index)))
    route = ["desk", "sink", "elsewhere", None, "sink", "desk"]
    ahead = iter(route[1:])
    for _ in steps(replace(networked, source=str(tmp_path / "walk.mp4")), parts=world.parts()):
        world.place = next(ahead, None)
    eventually(lambda: heard.payloads(AVAILABILITY)[-2:] == ["online", "offline"])
    assert heard.payloads(PLACE)[-6:] == [str(place) for place in route]


def test_an_absent_broker_never_stops_the_loop(settings, world, caplog):
    with rig.Device(replace(settings, mqtt=f"127.0.0.1:{free_port()}"), world) as device:
        eventually(lambda: device.status.place == "desk" and "nothing listens" in caplog.text)


def test_a_restarted_broker_hears_the_present_and_none_of_the_past(networked, broker, heard):
    with Publisher(networked, print) as device:
        device.update(at("desk"))
        heard.await_payload(PLACE, "desk")
        broker.kill()
        eventually(lambda: device.link.problem)
        heard.messages.clear()
        device.update(at("elsewhere"), reach("kettle"))
        device.update(at("sink"))
        broker.start()
        heard.await_payload(AVAILABILITY, "online")
    assert set(heard.payloads(PLACE)) == {"sink"}
    assert heard.latest(CONFIG) and not heard.payloads(NEXT)


def test_nothing_from_a_silent_spell_arrives_late(networked, broker, heard, monkeypatch):
    monkeypatch.setattr(link, "FRESH_S", 0.3)
    with Publisher(networked, print) as device:
        device.update(at("desk"))
        heard.await_payload(AVAILABILITY, "online")
        broker.freeze()
        heard.messages.clear()
        device.update(at("elsewhere"), reach("kettle"))
        time.sleep(0.4)
        device.update(at("sink"))
        broker.thaw()
        heard.await_payload(AVAILABILITY, "online")
    assert set(heard.payloads(PLACE)) == {"sink"}
    assert not heard.payloads(NEXT)


def test_birth_and_heartbeat_resend_the_state(networked, world, heard, monkeypatch):
    monkeypatch.setattr(entities, "HEARTBEAT_S", 0.05)
    monkeypatch.setattr(publisher, "_REPEATS_S", (0.05,))
    with rig.Device(networked, world):
        eventually(lambda: heard.payloads(PLACE).count("desk") > 4)
        heard.messages.clear()
        heard.publish("homeassistant/status", "online")
        eventually(lambda: heard.latest(CONFIG))
        so_far = len(heard.payloads(PLACE))  # the state follows the discovery payload
        eventually(lambda: len(heard.payloads(PLACE)) > so_far)
        assert set(heard.payloads(PLACE)) == {"desk"}


def test_a_removed_place_vanishes_and_the_rest_keep_their_ids(networked, world, heard):
    with rig.Device(networked, world):
        heard.await_payload(PLACE, "desk")
    before = json.loads(heard.latest(CONFIG))["components"]
    rig.save_bundle(networked.bundle, ("piano", "Sink"))
    heard.messages.clear()
    with rig.Device(networked, world):
        heard.await_payload(PLACE, "elsewhere")
    after = json.loads(heard.latest(CONFIG))["components"]
    assert after["in_desk"] == {"platform": "binary_sensor"}
    assert after["in_sink"]["unique_id"] == before["in_sink"]["unique_id"]
    assert after["in_sink"]["unique_id"] == "hereabouts_anna_in_sink"


def test_the_switch_stops_the_sensor_and_a_retained_command_does_nothing(networked, world, heard):
    with rig.Device(networked, world):
        heard.await_payload(PLACE, "desk")
        heard.publish(COMMAND, "ON")
        heard.await_payload(PAUSED, "ON")
        eventually(lambda: not world.open_now)
        assert heard.latest(PLACE) == "None"
    heard.await_payload(AVAILABILITY, "offline")
    heard.publish(COMMAND, "OFF", retain=True)
    opens = world.opens
    with rig.Device(networked, world):
        heard.await_payload(AVAILABILITY, "online")
        time.sleep(0.1)
        assert (heard.latest(PAUSED), world.opens) == ("ON", opens)
        heard.publish(COMMAND, "off")
        heard.await_payload(PLACE, "desk")


def test_the_wearers_own_pause_cannot_be_lifted_remotely(networked, world, heard, caplog):
    Pause(networked.state_dir).pause()
    with rig.Device(networked, world):
        heard.await_payload(PAUSED, "ON")
        heard.publish(COMMAND, "ON")
        heard.publish(COMMAND, "OFF")
        eventually(lambda: "only `hereabouts resume`" in caplog.text)
        time.sleep(0.1)
    assert world.opens == 0 and "OFF" not in heard.payloads(PAUSED)


def test_a_pause_shows_even_if_the_broker_answers_before_the_first_turn(
    networked, world, heard, monkeypatch
):
    def late_steps(*arguments):
        eventually(lambda: heard.latest(PAUSED))
        yield from live_steps(*arguments)

    monkeypatch.setattr("hereabouts.device.loop.live_steps", late_steps)
    Pause(networked.state_dir).pause()
    with rig.Device(networked, world):
        heard.await_payload(AVAILABILITY, "online")
    assert set(heard.payloads(PAUSED)) == {"ON"}


def test_a_private_place_hides_the_count_and_the_diagnostics(networked, world, heard, monkeypatch):
    monkeypatch.setattr("hereabouts.device.system.diagnostics.EVERY_S", 0.05)
    rig.save_bundle(networked.bundle, counts_people=True)
    world.people = 2
    with rig.Device(replace(networked, private_places=("SINK",)), world):
        heard.await_payload(PEOPLE, "2")
        report = json.loads(eventually(lambda: heard.latest("hereabouts/anna/diagnostics")))
        assert report["backend"] == "a script"
        world.place = "sink"
        heard.await_payload(PEOPLE, "None")
        heard.messages.clear()
        time.sleep(0.2)
        assert not heard.payloads("hereabouts/anna/diagnostics")
    components = entities.entities("anna", MANIFEST, {}, [], False)
    assert [components[key]["enabled_by_default"] for key in report] == [False] * len(report)


def test_a_hundred_wearers_share_a_broker(networked, heard):
    names = [
        "anna",
        "Anna",
        "anna b",
        "anna_b",
        "anna-b",
        "Ánna",
        "安娜",
        "a\u200cb",
        "Анна",
        "{{ 1 }}",
    ]
    names += [f"wearer {index}" for index in range(90)]
    with ExitStack() as stack:
        devices = [stack.enter_context(Publisher(replace(networked, name=n), print)) for n in names]
        for device, name in zip(devices, names, strict=True):
            device.update(Status(rig.manifest((name,)), online=True, place=name))
        for name in names:
            heard.await_payload(f"hereabouts/{name}/place", name)
        assert not any(device.link.problem for device in devices)
    configs = {m.topic: json.loads(m.payload) for m in heard.messages if "/device/" in m.topic}
    ids = [part["unique_id"] for c in configs.values() for part in c["components"].values()]
    assert len(configs) == 100 and len(set(ids)) == len(ids)


@given(st.text(min_size=1).filter(lambda text: not name_fault(text) and text != "elsewhere"))
def test_a_name_stays_text_in_its_templates(name):
    manifest = rig.manifest((name,))
    described = entities.entities(name, manifest, {name: 1}, [name], True)
    key = entities.place_key(manifest, name)
    components = json.loads(discovery.configs(name, described, b"")[0])["components"]
    sensor, box = components[f"in_{key}"], components[f"name_{key}"]
    template = Template(sensor["value_template"])
    answers = [template.render(value=value) for value in (key, key + "x", "None")]
    assert answers == ["ON", "OFF", "None"]
    assert json.loads(Template(sensor["json_attributes_template"]).render()) == {"place": name}
    assert Template(box["value_template"]).render() == name
    renaming = Template(box["command_template"]).render(value=name + "'")
    assert json.loads(renaming) == {"place": name, "to": name + "'"}
    assert sensor["unique_id"].replace("_", "").replace("-", "").encode().isalnum()


@pytest.mark.parametrize("name", ["", "a/b", "a+", "#", "a\nb", "x" * 65])
def test_a_name_that_would_break_a_topic_is_refused(name):
    with pytest.raises(HereaboutsError, match="topic"):
        Publisher(Settings(name=name, mqtt="127.0.0.1"), print)


@pytest.mark.parametrize(
    "url",
    [
        "http://127.0.0.1:8123",
        "mqtt://",
        "mqtt://anna:sec/ret@127.0.0.1",
        "mqtt://a..b",
        "mqtt://127.0.0.1:12#sec@127.0.0.1",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(HereaboutsError, match="mqtt://HOST") as caught:
        new_client(Settings(mqtt=url), "")
    assert "sec" not in str(caught.value)


def first_problem(settings):
    with Publisher(settings, print) as device:
        device.link.await_first_attempt()
        return device.link.problem


def test_logins_from_a_file_or_the_environment(settings, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    if not shutil.which("mosquitto_passwd"):
        pytest.skip("Mosquitto is not installed")
    users, secret = tmp_path / "users", tmp_path / "secret"
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "anna", "s3cret #é"], check=True)
    secret.write_bytes("\ufeffs3cret #é\r\n".encode())
    with Mosquitto(tmp_path, f"password_file {users}") as broker:
        settings = replace(settings, mqtt=broker.url, mqtt_username="anna")
        assert first_problem(replace(settings, mqtt_password_file=secret)) is None
        monkeypatch.setenv("HEREABOUTS_MQTT_PASSWORD", "s3cret #é")
        assert first_problem(settings) is None
        monkeypatch.setenv("HEREABOUTS_MQTT_PASSWORD", "s3cret, mistyped")
        assert "refused the login" in first_problem(settings)
    assert "s3cret" not in caplog.text


OWN, DISCOVERY = "hereabouts/anna/#", f"readwrite {CONFIG}"


@pytest.mark.parametrize(
    ("rules", "lost"),
    [
        ([f"readwrite {OWN}", DISCOVERY, "read homeassistant/status"], []),
        (["readwrite other/#"], ["hereabouts/anna/", CONFIG]),
        (["read #"], ["hereabouts/anna/", CONFIG]),
        ([f"write {OWN}", DISCOVERY], ["hereabouts/anna/"]),
        ([f"readwrite {OWN}"], [CONFIG]),
    ],
)
def test_access_rules_that_drop_messages_are_named(
    settings, world, tmp_path, monkeypatch, caplog, rules, lost
):
    monkeypatch.setattr(link, "ECHO_S", 0.3)
    monkeypatch.setattr(publisher, "_REPEATS_S", (0.4,))
    (tmp_path / "acl").write_text("".join(f"topic {rule}\n" for rule in rules))
    with Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}") as broker:
        settings = replace(settings, mqtt=broker.url)
        with rig.Device(settings, world):
            eventually(lambda: all(topic in caplog.text for topic in lost))
            time.sleep(0 if lost else 1)
        assert ("do not come back" in caplog.text) == bool(lost)
        try:
            verdict = probe_broker(settings)
        except HereaboutsError as error:
            verdict = str(error)
    assert ("there and back" in verdict) != bool(lost)
    if lost:
        assert [topic for topic in ("hereabouts/anna/", CONFIG) if topic in verdict] == lost


def test_the_probe_changes_nothing_for_a_running_device(networked, world, broker, heard):
    with rig.Device(networked, world):
        heard.await_payload(AVAILABILITY, "online")
        config = heard.latest(CONFIG)
        heard.messages.clear()
        probe_broker(networked)
        eventually(lambda: heard.latest(CONFIG))
        assert heard.payloads(CONFIG) == [config] and "offline" not in heard.payloads(AVAILABILITY)


# paho leaves the socket of a failed handshake for Python to close.
@pytest.mark.filterwarnings("ignore:unclosed <ssl.SSLSocket:ResourceWarning")
def test_tls_is_verified_with_the_certificates_of_mosquittos_manual(
    settings, tmp_path, monkeypatch
):
    if not (shutil.which("openssl") and PROGRAM):
        pytest.skip("openssl or Mosquitto is not installed")

    def strict_as_in_python_3_13(real=ssl.create_default_context, **options):
        context = real(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict_as_in_python_3_13)
    monkeypatch.chdir(tmp_path)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for words in [
        f"req -new -x509 -extensions v3_ca {key} -subj /CN=ca -keyout ca.key -out ca.crt",
        f"req -new -x509 -extensions v3_ca {key} -subj /CN=ca -keyout other.key -out other.crt",
        f"req -new {key} -subj /CN=localhost -keyout server.key -out server.csr",
        "x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    ]:
        subprocess.run(["openssl", *words.split()], check=True, capture_output=True)
    listener = "allow_anonymous true\ncertfile server.crt\nkeyfile server.key"
    with Mosquitto(tmp_path, listener) as broker:

        def problem(address, ca=None):
            return first_problem(
                replace(settings, mqtt=f"{address}:{broker.port}", mqtt_ca_file=ca and Path(ca))
            )

        assert problem("mqtts://localhost", "ca.crt") is None
        assert "not trusted" in problem("mqtts://localhost")
        assert "not trusted" in problem("mqtts://localhost", "other.crt")
        assert "mismatch" in problem("mqtts://127.0.0.1", "ca.crt")
        assert "use mqtts://" in problem("mqtt://127.0.0.1")
        with pytest.raises(HereaboutsError, match=r"absent\.pem"):
            problem("mqtts://127.0.0.1", "absent.pem")
