"""Make a bundle count people, if its detector knows them."""

from pathlib import Path

import msgspec

from hereabouts.export.clips import find_clips
from hereabouts.export.enrol.frames import spread_frames
from hereabouts.export.landmarks.pictures import learn_pictures
from hereabouts.export.progress import progress
from hereabouts.models.arrays import Floats, Image
from hereabouts.models.bundle import Bundle, pack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import name_key
from hereabouts.models.objects.detector import of_role
from hereabouts.models.objects.general import PERSON
from hereabouts.models.objects.parts import DETECTOR_SPEC, open_general_detector
from hereabouts.models.people import PICTURES

_FRAMES_PER_S, _FRAMES_PER_CLIP = 1.5, 16


def with_people(bundle: Bundle, clips_folder: Path) -> Bundle:
    """Add the pictured people of the enrolment clips, which a home does not hold."""
    manifest, parts = bundle.manifest, dict(bundle.parts)
    if DETECTOR_SPEC not in parts or PERSON not in map(name_key, manifest.objects):
        return bundle
    if not clips_folder.is_dir():
        raise HereaboutsError(
            f"{clips_folder}: is gone, and the enrolment clips are needed to tell people from "
            "posters. Enrol again from where they are now, then export."
        )
    clips = find_clips(clips_folder)
    detector = open_general_detector(bundle)

    def find_people(image: Image) -> tuple[Floats, Floats]:
        people = of_role(detector.detect(image, detector.min_score), detector, "person")
        return people.boxes, people.scores

    frames = (
        list(spread_frames(clip, manifest.lens, _FRAMES_PER_S, _FRAMES_PER_CLIP))
        for clip in progress(clips, "Looking for pictures of people", "clip")
    )
    pictures = learn_pictures(manifest.lens, filter(None, frames), find_people)
    if pictures:
        parts[PICTURES] = pack_arrays(pictures.arrays())
    return Bundle(msgspec.structs.replace(manifest, counts_people=True), parts)
