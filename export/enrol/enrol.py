"""Enrol a folder of clips: the steps in order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from msgspec import structs

from hereabouts.device.bundle_file import write_bundle
from hereabouts.export.clips import Clip, find_clips
from hereabouts.export.enrol.advice import advice_on_clips, advice_on_pairs, losses
from hereabouts.export.enrol.analyse import Analyser, Findings
from hereabouts.export.enrol.choose_lens import shared_camera, stated_lens, with_circle
from hereabouts.export.enrol.store import Store, StoredViews, fingerprints, was_analysed
from hereabouts.export.enrol.train import train_places
from hereabouts.export.enrol.views import as_arrays, joined
from hereabouts.export.home import (
    CHECK,
    CLIPS,
    ENROLMENT,
    check_home,
    clips_part,
    earlier_manifest,
)
from hereabouts.export.landmarks.places import Which, find_rivals, landmark_parts
from hereabouts.export.network.backbone import backbone
from hereabouts.export.network.graph import pack_graph
from hereabouts.export.network.quantise import int8_network
from hereabouts.export.network.weights import find_weights
from hereabouts.export.objects.examples import gather_examples
from hereabouts.export.objects.pack import head_parts
from hereabouts.export.progress import on_all_cores
from hereabouts.models.bundle import Bundle, Manifest, pack_arrays
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.vision.backbone import Backbone
from hereabouts.models.vision.view import WorkingView

_DECOY = "-upside-down"  # after a clip's key
_MOST_CHECK_FRAMES = 1000


@dataclass(frozen=True)
class Enrolment:
    places: tuple[str, ...]
    objects: tuple[str, ...]
    analysed: int  # clips that were new or changed
    reused: int
    advice: list[str]  # poor clips, and places that look alike
    losses: list[str]  # places and objects that the home had until now


def enrol(
    clips_folder: Path | str,
    home: Path | str,
    lens_file: Path | str | None = None,
    fov_deg: float | None = None,
    weights: Path | str | None = None,
    landmarks: Which = "alike",
) -> Enrolment:
    """Learn the places and objects in a folder of clips; write them to `home` if all goes well."""
    clips_folder, home = Path(clips_folder), Path(home)
    check_home(home, clips_folder, lens_file, weights)
    earlier = earlier_manifest(home)
    clips = find_clips(clips_folder)
    objects, shots = gather_examples(clips_folder)
    camera = shared_camera(clips)
    lens = stated_lens(clips, lens_file, fov_deg, camera)
    keys = fingerprints(clips)
    lens = _earlier_lens(home, earlier, lens, keys) or with_circle(lens, clips)
    view = WorkingView(lens)
    network = backbone(find_weights(weights), view.size)

    footage = dict(zip(keys, clips, strict=True))
    by_place: dict[str, list[str]] = defaultdict(list)
    for key, clip in zip(keys, clips, strict=True):
        by_place[clip.place].append(key)
    names, classes = list(by_place), list(by_place.values())
    if len(classes) == 1:  # a lone place needs something to be told from
        footage[keys[0] + _DECOY] = clips[0]
        classes.append([keys[0] + _DECOY])
    places = tuple(name for name in names if name != ELSEWHERE)
    manifest = Manifest(
        runtime="onnx", lens=lens, places=places, objects=tuple(objects), camera=camera
    )

    with TemporaryDirectory() as scratch:
        store = Store(home, lens, Path(scratch))
        known = {key: found.findings for key in footage if (found := store.find(key))}
        new = {key: clip for key, clip in footage.items() if key not in known}
        found_now = _analyse(Analyser(lens, network), new, store)
        findings = [known.get(key) or found_now[key] for key in keys]
        trained = train_places([StoredViews(store, each) for each in classes], view.weights)
        parts = trained.parts | {
            "backbone.graph": pack_graph(network),
            CHECK: _check_part(findings),
            CLIPS: clips_part(clips_folder, home),
        }
        rivals = find_rivals(len(places), trained.alike, landmarks)
        parts |= landmark_parts(manifest, clips, keys, rivals, home)
        if objects:
            int8 = Backbone(view, int8_network(network))
            parts |= head_parts(objects, shots, [clip.recording for clip in clips], int8, home)
        write_bundle(Bundle(manifest, parts), home / ENROLMENT)
        store.keep_only(footage)

    advice = advice_on_clips(clips, [each.fault for each in findings])
    advice += advice_on_pairs(names, trained.alike)
    lost = losses(earlier, manifest, clips_folder, clips) if earlier else []
    reused = sum(key in known for key in keys)
    return Enrolment(places, manifest.objects, len(keys) - reused, reused, advice, lost)


def _earlier_lens(
    home: Path, earlier: Manifest | None, stated: Lens, keys: Sequence[str]
) -> Lens | None:
    """Return the home's lens, with the circle found then, if it served any of these clips."""
    if not earlier or structs.replace(earlier.lens, circle_px=None) != stated:
        return None
    return earlier.lens if any(was_analysed(home, earlier.lens, key) for key in keys) else None


def _analyse(analyser: Analyser, footage: dict[str, Clip], store: Store) -> dict[str, Findings]:
    """Put each clip's analysis in the store, and return its findings."""

    def work(key: str) -> Findings:
        seed = int(key.removesuffix(_DECOY), 16)
        analysis = analyser.analyse(footage[key], seed, upside_down=key.endswith(_DECOY))
        store.add(key, analysis)
        return analysis.findings

    return dict(zip(footage, on_all_cores(work, list(footage), "Analysing clips"), strict=True))


def _check_part(findings: Sequence[Findings]) -> bytes:
    int8, exact = joined([each.int8 for each in findings]), joined([f.exact for f in findings])
    some = np.s_[:: len(int8) // _MOST_CHECK_FRAMES + 1]
    return pack_arrays(as_arrays(int8=int8[some], float=exact[some]))
