"""Fit the weights that a migrated bundle gets, and score each home with weights that left it out.

Argument: a folder of format 1 bundles, SET.zip for each set, from the release that wrote them.
"""

import sys
from pathlib import Path

from benchmarks.places.homes import sets_by_home
from benchmarks.places.sets import FIGURES, PlaceSet, cells, one_thread, print_row
from benchmarks.prior import SHIPPED
from benchmarks.prior.fit import Fitter
from benchmarks.prior.trials import trials_of
from hereabouts.export.evaluate.scores import score
from hereabouts.models.bundle import Bundle, pack_arrays, read_bundle
from hereabouts.models.network import Network
from hereabouts.models.places.memory import MEMORIES, unpack_memories
from hereabouts.models.places.migration import WEIGHTS, with_prior
from hereabouts.models.places.prior import PRIOR, Prior


def converted(folder: Path, prior: Prior) -> Bundle:
    old = read_bundle(Path(sys.argv[1], f"{folder.name}.zip"))
    return with_prior(old, Network.from_bundle(old, "places"), prior)


def main() -> None:
    one_thread()
    fitter = Fitter.of_real_data()
    priors = {home: fitter.prior({home}) for home in fitter.trials}
    for home, folders in sets_by_home().items():
        for index, folder in enumerate(folders):
            bundle = converted(folder, priors[home])
            memories = unpack_memories(bundle.part(MEMORIES))
            enrolled = dict(zip(bundle.manifest.places, memories, strict=True))
            footage, prior = fitter.homes[home][index], Prior.unpack(bundle.part(PRIOR))
            fitter.trials[home][index] = list(trials_of(footage, prior, enrolled))
    fitted = vars(fitter.prior())
    weights = {name: fitted[name].astype("f4") for name in ("evidence_weights", "hmm_weights")}
    (SHIPPED / WEIGHTS).write_bytes(pack_arrays(weights))
    print_row(["Set", *FIGURES], header=True)
    figures = []
    for home, folders in sets_by_home().items():
        prior = fitter.prior({home})
        for folder in folders:
            figures.append(score(PlaceSet(folder).walks(converted(folder, prior))))
            print_row([folder.name, *cells(figures[-1])])
    print_row(["Mean", *cells(*figures)])


if __name__ == "__main__":
    main()
