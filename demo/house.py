"""The demo's home: three rooms of 4 by 4 m in a row, each with a door to a hall on the north."""

from hereabouts.demo import textures as t
from hereabouts.demo.render import Block
from hereabouts.models.arrays import Image
from hereabouts.models.events import ELSEWHERE

ROOMS = {"kitchen": 0.0, "living room": 4.0, "study": 8.0}  # the x of each west wall
_SIDE, _HEIGHT, _WALL = 4.0, 2.5, 0.05
_DOOR = (1.5, 2.5)
_WOOD = (70, 115, 165)


def place_at(x: float, z: float) -> str:
    return list(ROOMS)[int(x // _SIDE)] if z < _SIDE else ELSEWHERE


def house(redecorated: bool = False) -> list[Block]:
    kitchen = [
        *shell(
            t.panels((225, 230, 225), 10, 6, (170, 170, 170)),
            t.checks((210, 210, 205), (60, 60, 60), 8),
        ),
        Block((0.05, 3.0), (0, 0.9), (0.05, 0.7), t.panels((150, 185, 120), 5, 1)),
        Block((0.05, 1.0), (1.5, 2.2), (0.05, 0.4), t.panels((150, 185, 120), 2, 1)),
        Block((1.3, 2.7), (1.1, 2.1), (0.05, 0.08), t.window(1)),
        Block((3.2, 3.95), (0, 1.8), (0.05, 0.75), t.appliance((50, 50, 200)), "fridge"),
        Block((0.6, 0.88), (0.9, 1.22), (0.3, 0.58), t.appliance((40, 200, 240)), "kettle"),
        Block((0.05, 0.9), (0, 0.75), (2.2, 3.4), t.checks((240, 240, 240), (70, 70, 210), 10)),
        Block((0.05, 0.08), (1.3, 1.9), (2.4, 3.2), t.picture(1)),
        Block((3.6, 3.95), (0.9, 1.9), (1.8, 3.2), t.panels((150, 185, 120), 3, 2)),
    ]
    living_room = [
        *shell(t.plain((150, 190, 225)), t.panels(_WOOD, 16, 2)),
        Block((1.1, 3.0), (0, 0.02), (1.0, 2.8), t.checks((60, 50, 140), (90, 110, 190), 14)),
        Block((0.05, 0.9), (0, 0.45), (0.8, 3.0), t.panels((150, 90, 50), 3, 1)),
        Block((0.05, 0.3), (0.45, 0.95), (0.8, 3.0), t.panels((150, 90, 50), 3, 1)),
        Block((0.05, 0.08), (1.2, 2.1), (1.1, 2.7), t.picture(2)),
        Block((3.5, 3.95), (0, 0.5), (1.0, 2.8), t.panels((40, 60, 95), 4, 2)),
        Block((3.8, 3.88), (0.7, 1.5), (1.2, 2.6), t.picture(3)),
        Block((0.9, 3.1), (0.6, 2.2), (0.05, 0.08), t.window(2)),
        Block((2.9, 3.6), (1.2, 1.9), (3.92, 3.95), t.picture(4)),
    ]
    study = [
        *shell(t.plain((205, 180, 160)), t.plain((95, 105, 85), 9)),
        Block((0.8, 2.8), (0, 0.75), (0.05, 0.85), t.panels((150, 190, 215), 3, 3)),
        Block((1.3, 2.1), (0.85, 1.35), (0.2, 0.26), t.picture(5)),
        Block((2.35, 2.7), (0.75, 1.0), (0.35, 0.65), t.appliance((200, 80, 150)), "radio"),
        Block((0.05, 0.4), (0, 2.2), (1.2, 3.6), t.books(1)),
        Block((3.6, 3.95), (0, 2.2), (2.4, 3.9), t.books(2)),
        Block((3.92, 3.95), (1.0, 2.1), (0.6, 1.9), t.window(3)),
        Block((0.9, 2.7), (1.55, 2.15), (0.05, 0.08), t.panels((245, 245, 245), 7, 4)),
    ]
    if redecorated:
        study = [
            *shell(t.panels((120, 40, 110), 14, 1, (200, 170, 230)), t.plain((215, 225, 235), 4)),
            Block((0.6, 1.7), (0, 1.9), (0.05, 0.5), t.checks((20, 20, 20), (30, 220, 250), 6)),
            Block((2.1, 3.6), (0, 0.6), (0.05, 1.0), t.checks((200, 200, 30), (250, 250, 250), 3)),
            Block((2.3, 3.3), (1.1, 2.0), (0.05, 0.08), t.panels((30, 30, 30), 2, 5)),
            Block((3.5, 3.95), (0, 1.2), (1.5, 3.0), t.panels((30, 130, 255), 1, 8)),
        ]
    paint = t.plain((70, 130, 200), 6)
    hall = [
        Block((0, 12), (-0.1, 0), (4, 5.6), t.panels((50, 60, 120), 24, 3)),
        Block((0, 12), (_HEIGHT, 2.6), (4, 5.6), paint),
        Block((0, 12), (0, _HEIGHT), (5.6, 5.7), t.panels((70, 130, 200), 30, 1, (40, 80, 140))),
        Block((-0.1, 0), (0, _HEIGHT), (4, 5.6), t.panels((40, 70, 40), 3, 4)),
        Block((12, 12.1), (0, _HEIGHT), (4, 5.6), t.panels((60, 90, 130), 1, 12)),
        *(
            Block(span, (0, _HEIGHT), (4, 4.03), paint)
            for span in [(0, 1.5), (2.5, 5.5), (6.5, 9.5), (10.5, 12)]
        ),
    ]
    rooms = zip(ROOMS.values(), [kitchen, living_room, study], strict=True)
    return hall + [
        Block((b.x[0] + west, b.x[1] + west), b.height, b.z, b.texture, b.name)
        for west, blocks in rooms
        for b in blocks
    ]


def shell(wall: Image, floor: Image) -> list[Block]:
    """Return an empty room, from x = 0, with its doorway."""
    whole, tall, north = (0, _SIDE), (0, _HEIGHT), (_SIDE - _WALL, _SIDE)
    return [
        Block(whole, (-0.1, 0), whole, floor),
        Block(whole, (_HEIGHT, 2.6), whole, t.plain((235, 235, 235))),
        Block(whole, tall, (0, _WALL), wall),
        Block((0, _WALL), tall, whole, wall),
        Block(north, tall, whole, wall),
        Block((0, _DOOR[0]), tall, north, wall),
        Block((_DOOR[1], _SIDE), tall, north, wall),
        Block(_DOOR, (2.1, _HEIGHT), north, wall),
    ]
