"""What a wrong field of view costs, and what correcting it costs places that are already learned.

Arguments: folders of sets.
"""

from collections import defaultdict
from dataclasses import replace

from msgspec import structs

from benchmarks.places.homes import fov_of
from benchmarks.places.sets import FIGURES, PlaceSet, cells, place_sets, print_row
from hereabouts.export.evaluate.scores import score
from hereabouts.models.lens import Lens

_STATED_DEG = (60, 110, 140, 180)


def main() -> None:
    figures = defaultdict(list)
    for each in place_sets("tour_*"):
        own_deg = fov_of(each.folder)
        for stated_deg in _STATED_DEG:
            lens = Lens.from_fov(each.lens.image_size, stated_deg)
            wrong = PlaceSet(each.folder, structs.replace(lens, circle_px=each.lens.circle_px))
            bundle = wrong.bundle()
            corrected = replace(bundle, manifest=structs.replace(bundle.manifest, lens=each.lens))
            for run_deg, used in {own_deg: corrected, stated_deg: bundle}.items():
                figures[own_deg, stated_deg, run_deg].append(score(each.walks(used)))
    print_row(["Lens, degrees", "Learned as", "Run as", *FIGURES], header=True)
    for angles, row in sorted(figures.items()):
        print_row([*(f"{degrees:g}" for degrees in angles), *cells(*row)])


if __name__ == "__main__":
    main()
