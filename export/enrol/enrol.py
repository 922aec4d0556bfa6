"""Enrol a folder of clips: the steps in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec import structs

from hereabouts.device.bundle_file import write_bundle
from hereabouts.device.network.backbone import backbone
from hereabouts.device.network.graph import pack_graph
from hereabouts.device.network.quantise import int8_network
from hereabouts.device.network.weights import find_weights
from hereabouts.export.clips import Clip, find_clips
from hereabouts.export.enrol.advice import advice_on_clips, advice_on_pairs, losses
from hereabouts.export.enrol.analyse import Analyser, Analysis
from hereabouts.export.enrol.choose_lens import shared_camera, stated_lens, with_circle
from hereabouts.export.enrol.recheck import compare_on_walks, walks_to_check
from hereabouts.export.enrol.store import Store, fingerprints, was_analysed
from hereabouts.export.enrol.views import as_arrays, joined
from hereabouts.export.home import (
    CHECK,
    CLIPS,
    ENROLMENT,
    check_home,
    clips_part,
    earlier_home,
)
from hereabouts.export.landmarks.places import Which, find_rivals, landmark_parts
from hereabouts.export.objects.examples import gather_examples
from hereabouts.export.objects.pack import head_parts
from hereabouts.export.progress import on_all_cores
from hereabouts.models.bundle import Bundle, Manifest, pack_arrays
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.places.alike import alike_pairs
from hereabouts.models.places.layout import Layout
from hereabouts.models.places.memory import MEMORIES, Memory, pack_memories
from hereabouts.models.places.prior import PRIOR, Prior, shipped_prior
from hereabouts.models.places.scorer import Scorer
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.view import WorkingView

_MOST_CHECK_FRAMES = 1000


@dataclass(frozen=True)
class Enrolment:
    places: tuple[str, ...]
    objects: tuple[str, ...]
    analysed: int  # clips that were new or changed
    reused: int
    advice: list[str]  # poor clips, and places that look alike
    losses: list[str]  # places and objects that the home had until now
    checks: list[str]  # how the change bears on the labelled walks


def enrol(
    clips_folder: Path | str,
    home: Path | str,
    lens_file: Path | str | None = None,
    fov_deg: float | None = None,
    weights: Path | str | None = None,
    landmarks: Which = "none",
    walks: Path | str | None = None,
    prior: Prior | None = None,
) -> Enrolment:
    """Learn the places and objects in a folder of clips; write them to `home` if all goes well.

    A changed home is then tried on the labelled walks in `walks`, or else on those among and
    beside the clips. `prior` replaces the one that ships, to score a home that helped to fit that.
    """
    clips_folder, home, prior = Path(clips_folder), Path(home), prior or shipped_prior()
    check_home(home, clips_folder, lens_file, weights)
    earlier = earlier_home(home)
    clips = find_clips(clips_folder)
    labelled = walks_to_check(clips_folder, clips, Path(walks) if walks else None)
    objects, shots = gather_examples(clips_folder)
    camera = shared_camera(clips)
    lens = stated_lens(clips, lens_file, fov_deg, camera)
    keys = fingerprints(clips)
    lens = _earlier_lens(home, earlier, lens, keys) or with_circle(lens, clips)
    view = WorkingView(lens)
    network = backbone(find_weights(weights), view.size)
    names = list(dict.fromkeys(clip.place for clip in clips))  # with `elsewhere` last
    places = tuple(name for name in names if name != ELSEWHERE)
    manifest = Manifest(
        runtime="onnx", lens=lens, places=places, objects=tuple(objects), camera=camera
    )

    store = Store(home, lens, prior)
    known = {key: found for key in keys if (found := store.find(key))}
    unknown = {key: clip for key, clip in zip(keys, clips, strict=True) if key not in known}
    new = _analyse(Analyser(lens, network), prior, unknown) if unknown else {}
    analyses = [known.get(key) or new[key] for key in keys]
    by_place: dict[str, list[Analysis]] = {name: [] for name in names}
    for _, index in sorted(zip(keys, range(len(keys)), strict=True)):  # whatever the files' names
        by_place[clips[index].place].append(analyses[index])
    memories = [Memory.joined(prior, [each.memory for each in own]) for own in by_place.values()]

    scorer = Scorer(prior, memories, len(places), Layout.of(view))
    alike = alike_pairs(scorer, [joined([each.int8 for each in own]) for own in by_place.values()])
    parts = {
        "backbone.graph": pack_graph(network),
        PRIOR: prior.pack(),
        MEMORIES: pack_memories(memories),
        CHECK: _check_part(analyses),
        CLIPS: clips_part(clips_folder, home),
    }
    parts |= landmark_parts(manifest, clips, keys, find_rivals(len(places), alike, landmarks), home)
    if objects:
        int8 = Backbone(view, int8_network(network))
        parts |= head_parts(objects, shots, [clip.recording for clip in clips], int8, home)
    enrolled = Bundle(manifest, parts)
    checks = compare_on_walks(earlier, enrolled, labelled) if earlier else []
    write_bundle(enrolled, home / ENROLMENT)
    store.keep_only(keys, new)

    advice = advice_on_clips(clips, [each.fault for each in analyses])
    advice += advice_on_pairs(names, alike)
    lost = losses(earlier.manifest, manifest, clips_folder, clips) if earlier else []
    reused = sum(key in known for key in keys)
    return Enrolment(places, manifest.objects, len(keys) - reused, reused, advice, lost, checks)


def _earlier_lens(
    home: Path, earlier: Bundle | None, stated: Lens, keys: Sequence[str]
) -> Lens | None:
    """Return the home's lens, with the circle found then, if it served any of these clips."""
    if not earlier or structs.replace(earlier.manifest.lens, circle_px=None) != stated:
        return None
    return earlier.manifest.lens if any(was_analysed(home, key) for key in keys) else None


def _analyse(analyser: Analyser, prior: Prior, clips: dict[str, Clip]) -> dict[str, Analysis]:
    def work(key: str) -> Analysis:
        return analyser.analyse(clips[key], prior, seed=int(key, 16))

    return dict(zip(clips, on_all_cores(work, list(clips), "Analysing clips"), strict=True))


def _check_part(analyses: Sequence[Analysis]) -> bytes:
    int8, exact = joined([each.int8 for each in analyses]), joined([a.exact for a in analyses])
    some = np.s_[:: len(int8) // _MOST_CHECK_FRAMES + 1]
    return pack_arrays(as_arrays(int8=int8[some], float=exact[some]))
