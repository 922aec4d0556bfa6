"""The demo, from rendered clips to messages on a broker, through the code that real use runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from hereabouts.demo.broker import HOST, embedded_broker
from hereabouts.demo.house import ROOMS, house
from hereabouts.demo.marking import CLOSE_UPS, marks
from hereabouts.demo.render import Renderer
from hereabouts.demo.wearer import FOV_DEG, LENS, WALK, film, look_around
from hereabouts.device.loop import watch
from hereabouts.device.network.weights import find_weights
from hereabouts.device.outputs import replacing
from hereabouts.device.settings import Settings
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.enrol.enrol import enrol
from hereabouts.export.evaluate.timeline import draw_timeline, save_figure
from hereabouts.export.labels import clock, segments_of, write_labels
from hereabouts.export.objects.marks import write_marks
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import Event, NextObjectEvent, PlaceEvent

_MARKER = ".hereabouts-demo"
_PICTURE = "timeline.png"  # written last, so whatever is newer is the user's
_STILLS = 7


def run_demo(folder: Path, say: Callable[[str], None], weights: Path | None = None) -> list[Event]:
    """Fill `folder` with clips, a home, a bundle, a labelled walk and timeline.png."""
    _check_folder(folder)
    weights = find_weights(weights)
    with replacing(folder / _MARKER) as draft:
        draft.touch()
    (folder / _PICTURE).unlink(missing_ok=True)
    clips, home, bundle = folder / "clips", folder / "home", folder / "home.zip"
    walk, blocks = folder / "walks" / "walk.mp4", house()
    renderer = Renderer(blocks, LENS)

    say(f"1. Rendering a 10 s look around each room ({', '.join(ROOMS)}), and a walk.")
    for room in ROOMS:
        film(renderer, look_around(room), clips / f"{room}.mp4", fps=4)
    say(f"   Marking the {', '.join(CLOSE_UPS)} in three frames each.")
    for name, route in CLOSE_UPS.items():
        film(renderer, route, clips / "objects" / f"{name}.mp4", fps=4)
    write_marks(clips, marks(renderer, blocks))
    film(renderer, WALK, walk, fps=10)
    write_labels(walk.with_suffix(".csv"), WALK.labels())

    say(f"2. hereabouts enroll {clips} -o {home} --fov {FOV_DEG}")
    enrol(clips, home, fov_deg=FOV_DEG, weights=weights)
    say(f"3. hereabouts export {home} -o {bundle}")
    export_bundle(home, bundle)

    with embedded_broker() as port, _listening(port, say):
        url = f"mqtt://{HOST}:{port}"
        say(f"4. hereabouts run {bundle} --source {walk} --mqtt {url} --name demo")
        say("   The hall is not enrolled, and the fridge is only passed. A subscriber hears:")
        events = list(watch(Settings(bundle=bundle, source=str(walk), mqtt=url, name="demo")))

    save_figure(_picture(renderer, events), folder / _PICTURE)
    say(f"5. The walk and its answers are drawn in {folder / _PICTURE}")
    return events


def _check_folder(folder: Path) -> None:
    """An earlier demo is made anew, unless its footage, marks or labels have been changed."""
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.glob("*")):
        raise HereaboutsError(f"{folder}: holds other files. Name a new folder with -o.")
    if (folder / _PICTURE).exists():
        ended = (folder / _PICTURE).stat().st_mtime_ns
        for path in (*folder.glob("clips/**/*.*"), *folder.glob("walks/*.*")):
            if path.suffix in (".csv", ".mp4") and path.lstat().st_mtime_ns > ended:
                raise HereaboutsError(
                    f"{path}: has changed since the last demo, so it is kept. "
                    "Name a new folder with -o."
                )


@contextmanager
def _listening(port: int, say: Callable[[str], None]) -> Iterator[None]:
    """Show the news that reaches a subscriber, until the device has gone offline."""
    subscribed, offline = threading.Event(), threading.Event()
    latest = {"hereabouts/demo/place": "None", "hereabouts/demo/availability": "offline"}

    def heard(_client: Client, _userdata: None, message: MQTTMessage) -> None:
        text = message.payload.decode()
        if text != latest.get(message.topic):  # the device repeats its state as a heartbeat
            say(f"     {message.topic:<30} {text}")
            if text == "offline":
                offline.set()
        latest[message.topic] = text

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message, client.on_subscribe = heard, lambda *_: subscribed.set()
    client.connect(HOST, port)
    client.subscribe(
        [(f"hereabouts/demo/{topic}", 0) for topic in ("availability", "place", "next_object")]
    )
    client.loop_start()
    try:
        subscribed.wait(5)
        yield
        offline.wait(5)
    finally:
        client.disconnect()
        client.loop_stop()


def _picture(renderer: Renderer, events: list[Event]) -> Figure:
    figure = Figure((11, 3))
    grid = figure.add_gridspec(2, _STILLS, height_ratios=(3, 2), hspace=0.08, wspace=0.04)
    stills: list[NextObjectEvent | None] = [None] * _STILLS
    for event in events:
        if isinstance(event, NextObjectEvent):
            stills[int(event.t / WALK.duration_s * _STILLS)] = event
    for index, announced in enumerate(stills):
        t = announced.t if announced else (index + 0.5) * WALK.duration_s / _STILLS
        image, hit = renderer(WALK.pose(t))
        image[hit < 0] = 255
        axes = figure.add_subplot(grid[0, index])
        axes.imshow(image[..., ::-1])
        axes.set_title(clock(t), fontsize=9)
        axes.set_axis_off()
        if announced:
            x, y, width, height = announced.box
            axes.add_patch(Rectangle((x, y), width, height, fill=False, color="lime", linewidth=2))
            axes.set_title(f"{clock(t)} next: {announced.object}", fontsize=9, weight="bold")
    answers = [(event.t, event.place) for event in events if isinstance(event, PlaceEvent)]
    rows = {"wearer": list(WALK.labels()), "MQTT": segments_of(answers, WALK.duration_s)}
    draw_timeline(figure.add_subplot(grid[1, :]), rows, list(ROOMS))
    return figure
