"""Enrol a folder of clips: the steps in order."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from hereabouts.device.sources.recording import Photos
from hereabouts.export.clips import Clip, find_clips
from hereabouts.export.enrol.analyse import Analyser, Analysis, Store, fingerprints, joined
from hereabouts.export.enrol.choose_lens import shared_camera, stated_lens, with_circle
from hereabouts.export.enrol.train import train_places
from hereabouts.export.home import CHECK, ENROLMENT, read_home, relative
from hereabouts.export.landmarks.places import Which, find_rivals, landmark_parts
from hereabouts.export.network.backbone import backbone
from hereabouts.export.network.graph import pack_graph
from hereabouts.export.network.quantise import int8_network
from hereabouts.export.network.weights import find_weights
from hereabouts.export.objects.examples import gather_examples
from hereabouts.export.objects.pack import head_parts
from hereabouts.models.bundle import Bundle, Manifest, pack_arrays, write_bundle
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.places.features import Extractor
from hereabouts.models.places.view import View

_SHORT_BELOW_S = 5.0
_FEW_PHOTOS_BELOW = 5
_MOST_PAIRS_NAMED = 10


@dataclass(frozen=True)
class Enrolment:
    places: tuple[str, ...]
    objects: tuple[str, ...]
    analysed: int  # clips that were new or changed
    reused: int
    advice: list[str]  # poor clips, and places that look alike


def enrol(
    clips_folder: Path,
    home: Path,
    lens_file: Path | None = None,
    fov_deg: float | None = None,
    weights: Path | None = None,
    landmarks: Which = "alike",
) -> Enrolment:
    """Learn the places and objects in a folder of clips; write them to `home` if all goes well."""
    if home.is_file() or home.resolve() == clips_folder.resolve():
        raise HereaboutsError(f"{home}: cannot become a home. Name a folder of its own with -o.")
    clips = find_clips(clips_folder)
    objects, shots = gather_examples(clips_folder)
    camera = shared_camera(clips)
    keys = fingerprints(clips)
    lens = stated_lens(clips, lens_file, fov_deg, camera)
    lens = _earlier_lens(home, lens, keys) or with_circle(lens, clips)
    view, store = View(lens), Store(home, lens)
    network = backbone(find_weights(weights), view.size)
    analyser = Analyser(lens, network)

    known = {key: analysis for key in keys if (analysis := store.get(key))}
    new = {key: clip for key, clip in zip(keys, clips, strict=True) if key not in known}
    fresh = analyser.analyse(new)
    analyses = [known.get(key) or fresh[key] for key in keys]
    by_place: dict[str, list[Analysis]] = defaultdict(list)
    for clip, analysis in zip(clips, analyses, strict=True):
        by_place[clip.place].append(analysis)
    classes = [joined([analysis.views for analysis in group]) for group in by_place.values()]
    if len(classes) == 1:  # a lone place needs something to be told from
        classes.append(analyser.decoy(clips[0]))
    trained = train_places(classes, view.weights)

    names = list(by_place)
    manifest = Manifest(
        runtime="onnx",
        lens=lens,
        places=tuple(name for name in names if name != ELSEWHERE),
        objects=tuple(objects),
        camera=camera,
        clips=relative(clips_folder, home),
    )
    parts = {"backbone.graph": pack_graph(network), CHECK: _check_part(analyses), **trained.parts}
    rivals = find_rivals(len(manifest.places), trained.alike, landmarks)
    parts |= landmark_parts(manifest, clips, keys, rivals, home)
    if objects:
        extract = Extractor(view, int8_network(network))
        parts |= head_parts(objects, shots, [clip.recording for clip in clips], extract, home)
    write_bundle(Bundle(manifest, parts), home / ENROLMENT)
    store.update(fresh, keys)
    advice = _on_clips(clips, analyses) + _on_pairs(names, trained.alike)
    return Enrolment(manifest.places, manifest.objects, len(fresh), len(known), advice)


def _earlier_lens(home: Path, stated: Lens, keys: Sequence[str]) -> Lens | None:
    """Return the home's lens, with the circle found then, if it served any of these clips."""
    with suppress(HereaboutsError):
        earlier = read_home(home).manifest.lens
        same = structs.replace(earlier, circle_px=stated.circle_px) == stated
        if same and not stated.circle_px and any(key in Store(home, earlier) for key in keys):
            return earlier
    return None


def _check_part(analyses: Sequence[Analysis]) -> bytes:
    forms = {
        "int8": joined([analysis.check_int8 for analysis in analyses]),
        "float": joined([analysis.check_float for analysis in analyses]),
    }
    return pack_arrays(
        {f"{form}.{key}": array for form in forms for key, array in vars(forms[form]).items()}
    )


def _on_clips(clips: Sequence[Clip], analyses: Sequence[Analysis]) -> list[str]:
    advice = []
    for clip, analysis in zip(clips, analyses, strict=True):
        path, alone = clip.recording.path, sum(other.place == clip.place for other in clips) == 1
        if analysis.fault:
            advice.append(f"{path}: {analysis.fault}.")
        if not alone or clip.place == ELSEWHERE:
            continue
        if isinstance(clip.recording, Photos):
            if len(clip.files) < _FEW_PHOTOS_BELOW:
                advice.append(f"{path}: has too few photos. Take ten or more, facing all ways.")
        elif clip.duration_s < _SHORT_BELOW_S:
            advice.append(
                f"{path}: is too short, with {clip.duration_s:.1f} s of {clip.place}. "
                "Record about 10 s, looking all around."
            )
    return advice


def _on_pairs(names: Sequence[str], pairs: Sequence[tuple[int, int]]) -> list[str]:
    return [
        f"{names[a]} and {names[b]} look alike and may be confused. "
        "Record what differs between them, or make them one place."
        for a, b in pairs[:_MOST_PAIRS_NAMED]
        if b < len(names)
    ]
