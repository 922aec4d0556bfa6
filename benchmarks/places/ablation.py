"""Each stage, each alternative, and each feature group left out: accuracy (wrong place).

Every row judges the same frames, three a second, so "Default" differs a little from `run`.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from msgspec import structs

from benchmarks.places import alternatives
from benchmarks.places.sets import Enrolled, enrolled_sets, print_row
from hereabouts.device.sources.recording import Recording
from hereabouts.export.clips import find_clips
from hereabouts.export.enrol.analyse import Analyser
from hereabouts.export.enrol.store import fingerprints
from hereabouts.export.enrol.train import train_places
from hereabouts.export.evaluate.scores import score
from hereabouts.export.home import read_home
from hereabouts.export.labels import Segment, segments_of
from hereabouts.export.network.graph import unpack_graph
from hereabouts.export.network.quantise import float_network, int8_network
from hereabouts.models.arrays import Floats
from hereabouts.models.bundle import Bundle
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Extractor, Features
from hereabouts.models.places.head import PlaceHead
from hereabouts.models.places.hmm import Filter
from hereabouts.models.places.rejection import Rejection
from hereabouts.models.places.stage import place_parts
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.schedule import USUAL_EVERY_S
from hereabouts.models.vision.view import WorkingView, shrunk

Evidence = Callable[[float, Features], Floats]
GROUPS = {
    "stride-16 cells": ["middle"],
    "stride-32 cells": ["deep"],
    "the pooled last layer": ["scene"],
    "colour": ["colour", "palette"],
    "lens-corrected gradient histograms": ["gradients"],
}


@dataclass(frozen=True)
class Method:
    start: Callable[[], Evidence]  # afresh for each walk
    filtered: bool = True


class Trial:
    """A set's features through one lens, with the network in int8 or in float."""

    def __init__(self, each: Enrolled, lens: Lens, exact: bool = False, seed: int = 0) -> None:
        self.each, self.view = each, WorkingView(lens)
        self._open = float_network if exact else int8_network
        backbone = unpack_graph(read_home(each.home).part("backbone.graph"))
        self._backbone = Backbone(self.view, self._open(backbone))
        self._extract = Extractor(self.view)
        clips = find_clips(each.folder / "enroll")
        analyser = Analyser(lens, replace(backbone, scales={}) if exact else backbone)
        keyed = zip(clips, fingerprints(clips), strict=True)
        self.classes = [analyser.analyse(clip, int(key, 16) + seed).views for clip, key in keyed]
        self._seen: dict[object, list[tuple[float, Features]]] = {}

    def trained(self, without: Sequence[str] = ()) -> Callable[[], tuple[PlaceHead, Rejection]]:
        parts = train_places(self.classes, self.view.weights, without).parts
        network = self._open(unpack_graph(parts["places.graph"]))
        return partial(place_parts, Bundle(self.each.bundle.manifest, parts), network)

    def result(self, method: Method) -> tuple[float, float]:
        figures = score(self.each.walks(partial(self._answers, method)))
        return figures.accuracy, figures.wrong_place

    def _answers(self, method: Method, recording: Recording) -> list[Segment]:
        if recording.path not in self._seen:
            self._seen[recording.path] = [
                (frame.t, self._extract(self._backbone(shrunk(frame.image, self.view.size))))
                for frame in recording.frames(1 / USUAL_EVERY_S)
            ]
        states = (*self.each.bundle.manifest.places, ELSEWHERE)
        evidence, live, changes = method.start(), Filter(len(states)), []
        for t, features in self._seen[recording.path]:
            live.update(t, row := evidence(t, features))
            answer = live.answer if method.filtered else int(row.argmax())
            changes.append((t, None if answer is None else states[answer]))
        return segments_of(changes, recording.duration_s)


def product(parts: Callable[[], tuple[PlaceHead, Rejection]]) -> Method:
    def start() -> Evidence:
        head, rejection = parts()
        return lambda t, features: rejection.evidence(t, head(features))

    return Method(start)


def results(each: Enrolled) -> Iterator[tuple[str, tuple[float, float]]]:
    lens = each.bundle.manifest.lens
    trial = Trial(each, lens)
    parts = trial.trained()
    head, default = parts()[0], product(parts)
    summary = head.embedding.summary
    summaries = [summary(views[:]) for views in trial.classes]
    dense = alternatives.dense_layers(summaries)
    logits = [
        np.array([head(views[i]).logits for i in range(len(views))]) for views in trial.classes
    ]

    def rejecting(doubts: Callable[[], alternatives.Doubt], filtered: bool = True) -> Method:
        def start() -> Evidence:
            doubt = doubts()

            def evidence(t: float, features: Features) -> Floats:
                row = head(features).logits
                return alternatives.thesis_evidence(row, doubt(t, row, summary(features)))

            return evidence

        return Method(start, filtered)

    def with_dense_layers() -> Evidence:
        judge = parts()[1]
        return lambda t, f: judge.evidence(t, replace(head(f), logits=dense(summary(f))))

    def never_rejecting() -> Evidence:
        evidence = default.start()
        return lambda t, features: np.append(evidence(t, features)[:-1], -1e9)

    methods = {
        "Logistic head alone": rejecting(lambda: lambda *_: 0.0, filtered=False),
        "With cell matching": Method(never_rejecting, filtered=False),
        "With rejection": replace(default, filtered=False),
        "**Default**: with the HMM": default,
        "Logistic head, variation ratio alone, HMM": rejecting(alternatives.variation_ratio),
        "Logistic head, entropy rejection, HMM": rejecting(alternatives.entropy(summaries, logits)),
        "One-class SVM, logistic head, HMM": rejecting(alternatives.one_class_svm(summaries)),
        "Default with dense layers for the logistic head": Method(with_dense_layers),
    }
    for name, method in methods.items():
        yield name, trial.result(method)
    for name, groups in GROUPS.items():
        yield f"Default without {name}", trial.result(product(trial.trained(groups)))
    flat = structs.replace(
        lens, model="pinhole", focal_px=(lens.image_size[0] / 2.0,) * 2, circle_px=None
    )
    wide = structs.replace(Lens.from_fov(lens.image_size, 170), circle_px=lens.circle_px)

    def retrained(lens: Lens, exact: bool = False, seed: int = 0) -> tuple[float, float]:
        variant = Trial(each, lens, exact, seed)
        return variant.result(product(variant.trained()))

    yield "Default, told of a plain 90 degree pinhole", retrained(flat)
    yield "Default, told of a 170 degree lens", retrained(wide)
    yield "Default in float", retrained(lens, exact=True)
    accuracy, wrong = np.mean([retrained(lens, seed=seed) for seed in range(1, 5)], axis=0)
    yield "Default, mean of four other random seeds", (accuracy, wrong)


def main() -> None:
    warnings.simplefilter("ignore")
    names, table = [], defaultdict(list)
    for each in enrolled_sets():
        names.append(each.folder.name)
        for method, figures in results(each):
            table[method].append(figures)
    print_row(["Method", *names, "Mean"], header=True)
    for method, row in table.items():
        print_row([method, *("{:.2f} ({:.2f})".format(*pair) for pair in [*row, np.mean(row, 0)])])


if __name__ == "__main__":
    main()
