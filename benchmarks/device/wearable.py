"""The service as a process, with a scripted camera and recogniser, for faults.py to mistreat.

Takes a settings file. Each line of JSON on standard input changes the world around it.
"""

import json
import sys
import threading
from pathlib import Path

from hereabouts.device.loop import steps
from hereabouts.device.settings import load_settings
from tests.device.rig import World


def obey(world: World, line: str) -> None:
    for key, value in json.loads(line).items():
        if key == "hung":
            (world.flowing.clear if value else world.flowing.set)()
        else:
            setattr(world, key, value)


def main() -> None:
    world = World()
    obey(world, sys.stdin.readline())

    def listen() -> None:
        for line in sys.stdin:
            obey(world, line)

    listener = threading.Thread(target=listen)
    listener.start()
    for _ in steps(load_settings(Path(sys.argv[1])), service=True, parts=world.parts()):
        if not listener.is_alive():
            break


if __name__ == "__main__":
    main()
