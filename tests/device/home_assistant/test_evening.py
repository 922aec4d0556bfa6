"""One evening of two wearers, with the lights blueprint's default times."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from tests.device import rig
from tests.device.home_assistant.house import House, Wearer, automation, telling

pytestmark = pytest.mark.optin

DAY = "2027-01-04"  # in London the sun sinks below 6 degrees at 15:07
ROOMS = ("hall", "kitchen", "lounge", "study", "cellar")
MOTION, DOOR = "binary_sensor.lounge_motion", "binary_sensor.cellar_door"
LAST_PLACE, LAST_SEEN = "sensor.anna_last_place", "sensor.anna_last_seen"


def at(hours_and_minutes):
    return datetime.fromisoformat(f"{DAY}T{hours_and_minutes}+00:00").timestamp()


def lights(room, **inputs):
    here = [f"binary_sensor.{wearer}_{room}" for wearer in ("anna", "ben")]
    return automation(
        "lights_follow_me", here=here, lights={"entity_id": f"light.{room}"}, **inputs
    )


AUTOMATIONS = (
    lights("hall"),  # with no more inputs than the released blueprint had
    lights("kitchen", when_empty=telling("{{ now().timestamp() }}")),
    lights("lounge", sensors=[MOTION]),
    lights("study", away_for="00:05:00"),
    lights("cellar", sensors=[DOOR], sun_below=90),
)


class Evening(House):
    def __init__(self, hass, *wearers):
        super().__init__(hass, *wearers)
        self._checked = 0

    def begin(self, automations=AUTOMATIONS):
        self.hass.start(*automations, sun={})
        self._checked = 0
        for sensor in (MOTION, DOOR):
            self.sense(sensor, "off")
        for wearer in self.wearers:
            for room in ROOMS:
                place = wearer.status.place
                state = "unknown" if not place else "on" if place == room else "off"
                self.await_state(f"binary_sensor.{wearer.settings.name}_{room}", state)

    def sense(self, sensor, state):
        self.hass.ask("put", sensor, state, {"device_class": sensor.rpartition("_")[2]})

    def stir(self):
        self.sense(MOTION, "on")
        self.until(self.hass.clock.time() + 30)
        self.sense(MOTION, "off")

    def by_hand(self, room, state):
        self.hass.do(f"turn_{state}", f"light.{room}")
        self.await_state(f"light.{room}", state)
        self._checked += 1

    def to(self, time, *expected, late_s=180):
        """Go on to this time. The lights must switch as expected, and in no other way."""
        self.until(at(time))
        switched = self.hass.ask("switched")[self._checked :]
        self._checked += len(switched)
        wanted = sorted(each.split() for each in expected)
        assert [each[:2] for each in sorted(switched)] == [each[:2] for each in wanted]
        for (room, _, actual_s), (*_, due) in zip(sorted(switched), wanted, strict=True):
            # Templates look at the time only once a minute.
            assert -5 <= actual_s - at(due) <= late_s, (room, due, actual_s - at(due))


def test_an_evening(hass, clock, networked, broker, heard):
    clock.set(f"{DAY}T12:00+00:00")
    for room in ROOMS:
        hass.add_lamp(room)
    anna, ben = (Wearer(replace(networked, name=n), rig.manifest(ROOMS)) for n in ("anna", "ben"))
    with Evening(hass, anna, ben) as evening:
        to = evening.to
        evening.begin()

        # At noon nothing comes on, but in the cellar, whose door is then left open.
        to("12:06")
        anna.sees("study")
        evening.stir()
        evening.sense(DOOR, "on")
        to("12:15", "cellar on 12:06", "cellar off 12:11")
        evening.sense(DOOR, "off")

        # Dusk falls on Anna at her desk. Ben's cap is on its charger in the hall.
        ben.sees("hall")
        to("12:22")
        ben.sees(None, worn=False, blind="unworn")
        to("12:23")
        evening.skip(at("14:50") - clock.time())
        to("15:20", "study on 15:05", late_s=600)  # the sun is looked at less often still

        # Moments of elsewhere restart no timer, and the cap on its charger holds no light.
        anna.sees("hall")
        to("15:21", "hall on 15:20")
        anna.sees("kitchen")
        to("15:22", "kitchen on 15:21")
        for minute in range(23, 31):
            anna.sees("kitchen" if minute % 2 else "elsewhere")
            evening.until(at(f"15:{minute}"))
        to("15:31", "study off 15:25", "hall off 15:26")

        # The kitchen is empty only when both have gone, and Home Assistant says so once.
        ben.sees("kitchen")
        to("15:35")
        anna.sees("study")
        to("15:45", "study on 15:35")
        assert not heard.payloads("told")
        ben.sees("hall")
        to("15:55", "hall on 15:45", "kitchen off 15:50")
        assert [float(each) - at("15:50") for each in heard.payloads("told")] == [
            pytest.approx(90, abs=90)
        ]

        # Ben's battery dies in the hall. That holds the hall for half an hour, and no other room.
        ben.switch_off()
        to("15:57")

        # The camera cannot name the unlit lounge, but the motion sensor lights it.
        anna.sees(None, blind="dark")
        evening.stir()
        anna.sees("lounge")
        to("16:10", "lounge on 15:57", "study off 16:02")

        # A film. Neither a bright scene, a stretch, a gap in the Wi-Fi nor Ben relights the room.
        evening.by_hand("lounge", "off")
        anna.sees(None, blind="dark")
        to("16:15")
        anna.sees("lounge")
        to("16:16")
        anna.sees(None, blind="dark")
        evening.stir()
        to("16:20")
        anna.switch_off()
        to("16:22")
        anna.switch_on()
        to("17:00", "hall off 16:30")
        evening.stir()  # by now she has been unseen for three quarters of an hour
        anna.sees("elsewhere")
        to("17:08")
        anna.sees("lounge")
        to("17:10")
        ben.sees("lounge")
        ben.switch_on()
        evening.stir()
        to("17:15")

        # The last place, and when it was, outlast darkness and restarts of everything.
        anna.sees(None, blind="dark")
        ben.sees("study")
        to("17:17", "study on 17:15")
        hass.stop()
        anna.switch_off()
        anna.switch_on()
        evening.begin()
        evening.await_state(LAST_PLACE, "lounge")
        assert -5 <= datetime.fromisoformat(hass.state(LAST_SEEN)).timestamp() - at("17:15") < 60
        to("17:20")
        evening.restart(broker)
        evening.await_state(LAST_PLACE, "lounge")
        to("17:25")
        anna.sees("lounge")
        to("17:27")

        # The study gets a new name. Its light stays off by hand, and follows the wearers as before.
        evening.by_hand("study", "off")
        names = tuple("office" if room == "study" else room for room in ROOMS)
        renamed = rig.manifest(names, ids={"office": "study"})
        anna.sees("lounge", manifest=renamed)
        ben.sees("office", manifest=renamed)
        evening.await_state("sensor.ben_last_place", "office")
        to("17:35")
        ben.sees("hall")
        to("17:37", "hall on 17:35")
        anna.sees("office")
        to("17:40", "study on 17:37")

        # After a long time in the garden, the light that went off by itself comes on again.
        ben.sees("elsewhere")
        to("18:20", "hall off 18:15")
        ben.sees("hall")
        to("18:22", "hall on 18:20")

        # A pause changes nothing for a while.
        anna.sees(None, paused=True, worn=None)
        to("18:35")
        anna.sees("office")
        to("18:37")

        # Bedtime. One cap comes off, the other goes into a dark room, and the last lights go out.
        anna.sees(None, worn=False, blind="unworn")
        ben.sees(None, blind="dark")
        to("18:55")
        anna.sees(None, worn=False, blind="dark")
        to("19:20", "study off 19:12", "hall off 19:12")
        anna.sees(None, worn=False, blind="unworn")
        to("19:23")
        assert len(heard.payloads("told")) == 1
        assert (hass.state(LAST_PLACE), hass.state("sensor.anna_sight")) == ("office", "unworn")


def test_other_ways_to_set_it_up(hass, clock, networked, heard):
    """The lights of an area, a private place, a sensor with a new name, and no lights at all."""
    clock.set(f"{DAY}T20:00+00:00")
    for room in ("lounge", "cellar"):
        hass.add_lamp(room)
    anna = Wearer(replace(networked, private_places=("cellar",)), rig.manifest(ROOMS))
    lounge, cellar = "binary_sensor.anna_lounge", "binary_sensor.anna_cellar"
    shut = {"condition": "state", "entity_id": DOOR, "state": "off"}
    automations = [
        automation("lights_follow_me", **inputs)
        for inputs in (
            {"here": [lounge], "lights": {"area_id": "lounge"}, "only_if": [shut]},
            {"here": [cellar], "lights": {"entity_id": ["light.cellar"]}},
            {"here": ["binary_sensor.anna_hall"], "when_empty": telling("empty")},
        )
    ]
    with Evening(hass, anna) as evening:
        to = evening.to
        evening.begin(automations)
        evening.await_state("light.lounge", "off")
        hass.ask("arrange", "light.lounge", None, "lounge")
        hass.ask("arrange", lounge, "On the sofa", "lounge")
        to("20:08")
        anna.sees("lounge")
        to("20:10", "lounge on 20:08")
        evening.by_hand("lounge", "off")
        anna.sees(None, blind="dark")
        to("20:50")
        anna.sees("lounge")
        to("20:52")
        anna.sees("cellar")
        to("20:54", "cellar on 20:52")
        anna.sees(None, blind="covered")
        to("21:05")
        anna.sees("hall")
        to("21:07")
        evening.sense(DOOR, "on")
        anna.sees("lounge")
        to("21:16", "cellar off 21:10")
        assert heard.payloads("told") == ["empty"]
        anna.sees("hall", manifest=rig.manifest(("hall",)))  # forgetting raises no complaint
        to("21:23")
