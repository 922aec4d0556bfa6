"""Check a bundle's int8 files against the float model that they came from."""

import numpy as np

from hereabouts.device.network.backbone import dead_leaves
from hereabouts.device.network.graph import IMAGE, unpack_graph
from hereabouts.device.network.quantise import float_network
from hereabouts.export.enrol.views import from_arrays
from hereabouts.export.home import CHECK
from hereabouts.models.arrays import Floats
from hereabouts.models.bundle import Bundle, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.network import Network
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.scorer import Scorer
from hereabouts.models.vision.view import WorkingView, working_size

_LEAST_AGREEMENT = 0.9
_LEAST_CORRELATION = 0.85  # a sound int8 network has 0.93 or more
_TIE_NATS = 1.0  # a float answer that leads by less could as well be the other


def check_bundle(bundle: Bundle, enrolment: Bundle) -> float:
    """Return the share of enrolment frames with the float model's answer, or refuse the bundle.

    A home keeps no pictures, so the network's file is tried on drawn ones, and the answers are
    taken from what its float and int8 forms made of the frames at enrolment.
    """
    exact = float_network(unpack_graph(enrolment.part("backbone.graph")))
    written = Network.from_bundle(bundle, "backbone")
    for picture in dead_leaves(working_size(bundle.manifest.lens.image_size), 3, seed=1):
        wanted = exact.run({IMAGE: picture})
        for name, output in written.run({IMAGE: picture}).items():
            if not np.corrcoef(output.ravel(), wanted[name].ravel())[0, 1] >= _LEAST_CORRELATION:
                raise HereaboutsError(
                    f"On {written.backend.name}, its int8 network disagrees with the float one "
                    f"at {name}. Enrol again, or export in the other format."
                )
    scorer = Scorer.from_bundle(bundle, Layout.of(WorkingView(bundle.manifest.lens)))
    wanted_odds, odds = (_odds(scorer, enrolment, form) for form in ("float", "int8"))
    chosen = wanted_odds[np.arange(len(odds)), odds.argmax(1)]
    agreement = float(np.mean(chosen > wanted_odds.max(1) - _TIE_NATS))
    if agreement < _LEAST_AGREEMENT:
        raise HereaboutsError(
            f"In int8 it gives the float model's answer on only {agreement:.0%} of the enrolment "
            "frames. Record dark or look-alike places again, and enrol again."
        )
    return agreement


def _odds(scorer: Scorer, enrolment: Bundle, form: str) -> Floats:
    frames = from_arrays(unpack_arrays(enrolment.part(CHECK)), form)
    return np.array([scorer.odds(scorer(frames[index])) for index in range(len(frames))])
