"""Render two offices that differ only in their pictures, and a walk between them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hereabouts.demo import textures as t
from hereabouts.demo.house import ROOMS, house, shell
from hereabouts.demo.render import Block, Renderer
from hereabouts.demo.wearer import Route, film, look_around
from hereabouts.export.labels import write_labels
from hereabouts.models.lens import Lens

FOV_DEG = 120
LENS = Lens.from_fov((400, 300), FOV_DEG)
TWINS = tuple(ROOMS)[:2]  # they stand in for the demo's first two rooms, and keep their names


def _office(seed: int) -> list[Block]:
    return [
        *shell(t.plain((205, 200, 190)), t.plain((95, 105, 85), 9)),
        Block((0.8, 2.8), (0, 0.75), (0.05, 0.85), t.panels((150, 190, 215), 3, 3)),
        Block((0.05, 0.4), (0, 2.2), (2.4, 3.8), t.books(1)),
        Block((3.92, 3.95), (1.0, 2.1), (0.4, 1.7), t.window(3)),
        Block((3.5, 3.95), (0, 0.9), (2.2, 3.6), t.panels((60, 60, 70), 2, 3)),
        Block((1.5, 2.3), (1.2, 1.8), (0.05, 0.08), t.picture(seed)),
        Block((0.05, 0.08), (1.2, 1.8), (1.0, 1.8), t.picture(seed + 1)),
        Block((3.92, 3.95), (1.2, 1.8), (2.5, 3.3), t.picture(seed + 2)),
    ]


def _walk(rng: np.random.Generator, visits: int) -> Route:
    """Go in at each door, look two ways from two spots, and go out again."""
    stops: list[Any] = []
    for visit in range(visits):
        start, west = 17.0 * visit, ROOMS[TWINS[visit % 2]]
        spots = rng.uniform((west + 1.1, 1.3, 80, 0), (west + 3, 2.9, 300, 25), (2, 4))
        onward = 270 if visit % 2 else 90
        stops += [
            (start, west + 2, 4.6, 180, 8),
            (start + 1.5, west + 2, 3.2, 180, 8),
            (start + 4, *spots[0]),
            (start + 6, *spots[0]),
            (start + 8, *spots[1]),
            (start + 10, *spots[1]),
            (start + 12, west + 2, 3.2, 0, 8),
            (start + 13.5, west + 2, 4.6, onward, 8),
        ]
    return Route(*stops)


def render_twins(folder: Path, seed: int = 0, visits: int = 6) -> None:
    """Write `enroll/` and `walks/`, laid out as the real sets are."""
    blocks = [block for block in house() if block.z[0] >= 4]  # the hall
    for index, room in enumerate(TWINS):
        own = _office(100 + 10 * seed + 3 * index)
        blocks += [replace(b, x=(b.x[0] + ROOMS[room], b.x[1] + ROOMS[room])) for b in own]
    renderer, walk = Renderer(blocks, LENS), _walk(np.random.default_rng(seed), visits)
    for room in TWINS:
        # Nobody looks around two rooms in the same way.
        route = look_around(room) if room == TWINS[0] else _other_way(ROOMS[room])
        film(renderer, route, folder / "enroll" / f"{room}.mp4", fps=4)
    film(renderer, walk, folder / "walks" / "walk.mp4", fps=5)
    write_labels(folder / "walks" / "walk.csv", walk.labels())


def _other_way(west: float) -> Route:
    return Route(
        (0, west + 1.6, 2.6, 350, 5), (5, west + 2.5, 2, 170, 18), (10, west + 2, 1.6, -10, 8)
    )
