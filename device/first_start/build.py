"""Write an empty bundle. `empty.py` runs this as a program: build.py PATH WIDTH HEIGHT WEIGHTS

The last line on standard error tells the user why it failed.
"""

import sys
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from hereabouts.device.network.weights import find_weights
from hereabouts.device.outputs import unwritable
from hereabouts.models.errors import HereaboutsError


def build(path: Path, size: tuple[int, int], weights: Path) -> None:
    # Not imported sooner, so that waiting for the lock or the download takes little memory.
    from hereabouts.device.bundle_file import write_bundle
    from hereabouts.device.lenses.choice import choose_lens
    from hereabouts.device.network.backbone import backbone
    from hereabouts.device.network.onnx_file import onnx_file
    from hereabouts.device.network.parts import network_parts
    from hereabouts.models.bundle import Bundle, Manifest, read_bundle
    from hereabouts.models.places.prior import PRIOR, shipped_prior

    with suppress(HereaboutsError):
        read_bundle(path)
        return  # whoever held the lock before has written it
    graph = backbone(weights, size)
    parts = network_parts("backbone", graph, "onnx", onnx_file(graph))
    parts |= {PRIOR: shipped_prior().pack()}
    lens = choose_lens(size, None, None, None).lens  # each start lays the camera's own over it
    write_bundle(Bundle(Manifest(runtime="onnx", lens=lens, places=()), parts), path)


def main(path: str, width: str, height: str, weights: str) -> None:
    lock = Path(path).with_name("empty.lock")
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        # The service and `doctor` run as two users, and a small board has memory for one build.
        with FileLock(lock, mode=0o666):
            build(Path(path), (int(width), int(height)), find_weights(weights))
    except HereaboutsError as error:
        sys.exit(" ".join(str(error).splitlines()))
    except OSError as error:
        sys.exit(str(unwritable(Path(error.filename or path), error.strerror)))


if __name__ == "__main__":
    main(*sys.argv[1:])
