"""A real device with no bundle, taught the demo's rooms from the dashboard in a real browser."""

from itertools import cycle

import pytest
from msgspec.structs import replace

from tests.device import rig
from tests.device.home_assistant import front_end
from tests.device.home_assistant.house import automation
from tests.mosquitto import free_port

pytestmark = [pytest.mark.optin, pytest.mark.usefixtures("alone")]

PLACE, KITCHEN = "sensor.anna_place", "binary_sensor.anna_kitchen"
MARKUP = "<b>den</b> *1*"


@pytest.fixture(autouse=True)
def _short_lessons_and_no_haste(monkeypatch):
    monkeypatch.setattr("hereabouts.device.teaching.footage.LOOK_AROUND_S", 4.0)
    monkeypatch.setattr("hereabouts.device.teaching.teacher._LOST_AFTER_S", 60)
    monkeypatch.setattr("hereabouts.device.control.commands.STALE_AFTER_S", 60)
    monkeypatch.setattr("hereabouts.device.control.commands.FLOODS", ((100, 1.0),))


def looking_around(room):
    from hereabouts.demo.house import house
    from hereabouts.demo.render import Renderer
    from hereabouts.demo.wearer import LENS, look_around

    render, route = Renderer(house(), LENS), look_around(room)
    return [render(route.pose(t))[0] for t in route.times(4)]


def test_from_no_places_to_a_light_that_follows(hass, networked, heard):
    from tests.teaching.test_running import Room

    kitchen, study = looking_around("kitchen"), looking_around("study")
    camera, port = Room(kitchen), free_port()
    lights = {"here": [KITCHEN], "lights": {"entity_id": "light.lamp"}, "away_for": 1}
    hass.add_lamp("lamp")
    always = automation("lights_follow_me", **lights, sun_below=90)
    hass.start(always, **front_end.integrations(port), sun={})
    device = rig.Device(replace(networked, bundle=None, fov_deg=160), camera)
    with device, front_end.dashboard(hass, port) as page:

        def told(words):
            page.locator("ha-markdown").get_by_text(words).wait_for()

        def add(name):
            box = page.locator("hui-text-entity-row input")
            box.fill(name)
            box.press("Enter")
            told(f"Learned {name} (1 lesson)")
            hass.await_state(PLACE, name)
            page.wait_for_function("box => !box.value", arg=box.element_handle())

        told("No places yet")
        hass.await_state(PLACE, "elsewhere")
        add("kitchen")
        hass.await_state(KITCHEN, "on")
        hass.do("turn_on", "light.lamp")  # as it would be, for a lesson
        hass.await_state("light.lamp", "on")
        for lessons in (2, 3):
            page.get_by_text("I am in kitchen").tap()
            told(f"Learned kitchen ({lessons} lessons)")

        camera.images = cycle(study)
        page.get_by_text("None of them").tap()
        told("none of your places")
        hass.await_state(PLACE, "elsewhere")
        page.get_by_role("button", name="Press").tap()
        told("Undid")
        add(MARKUP)
        hass.await_state("light.lamp", "off")

        for _ in range(2):
            hass.await_state("select.anna_forget", "unknown")
            page.locator("hui-select-entity-row ha-select").tap()
            page.locator("hui-select-entity-row ha-dropdown-item").get_by_text(MARKUP).tap()
            told(f"Forgot {MARKUP}")
            page.get_by_text(f"I am in {MARKUP}").wait_for(state="detached")
            page.get_by_role("button", name="Press").tap()
            page.get_by_text(f"I am in {MARKUP}").wait_for()

        hass.do("set_value", "text.anna_name_of_kitchen", value="galley")
        page.get_by_text("I am in galley").wait_for()
        hass.await_state(KITCHEN, "off")
        camera.images = cycle(kitchen)
        hass.await_state(PLACE, "galley")
        hass.await_state("light.lamp", "on")
