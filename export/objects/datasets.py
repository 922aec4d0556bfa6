"""Find photos that are already labelled in YOLO, Pascal VOC or COCO form."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath
from xml.etree import ElementTree

import msgspec
import numpy as np

from hereabouts.device.files import read_text
from hereabouts.device.sources.kinds import is_photo
from hereabouts.export.detector.classes import read_classes
from hereabouts.export.objects.folders import walk
from hereabouts.models.arrays import Floats, Size
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.names import clean_name
from hereabouts.models.objects.boxes import around, from_corner, sizes

_CLASS_FILES = ("classes.txt", "obj.names", "_darknet.labels", "labels.txt")
_SHARES = (1, 1)  # the size of the photo, to boxes that are shares of it
_MAX_STRETCH = 0.02  # a photo may have been scaled since it was labelled, but not turned or cut
_MAX_SHARE = 1.5  # a YOLO box may overhang the photo; one far past it is in pixels


@dataclass(frozen=True)
class Label:
    name: str
    box: Floats  # left, top, right, bottom
    where: str  # for messages
    difficult: bool = False  # neither an example nor background: VOC's flag, or COCO's crowd


@dataclass(frozen=True)
class LabelledPhoto:
    path: Path
    labels: list[Label]  # may be empty
    size: Size | None = None  # the width and height that the boxes refer to, where that is stated

    def boxes(self, size: Size) -> Floats:
        """Return the labels' (N, 4) boxes in the photo, which was found to be of `size`."""
        stated = self.size or size
        stretch = stated[0] / stated[1] * size[1] / size[0]
        if self.labels and stated != _SHARES and abs(stretch - 1) > _MAX_STRETCH:
            raise HereaboutsError(
                f"{self.labels[0].where}: is for a {stated[0]}x{stated[1]} photo, but "
                f"{self.path} is {size[0]}x{size[1]} when upright. Label the upright photo."
            )
        boxes = np.array([label.box for label in self.labels]).reshape(-1, 4)
        boxes = (boxes / (stated * 2)).clip(0, 1) * (size * 2)
        for label, extent in zip(self.labels, sizes(boxes), strict=True):
            if not (extent > 0).all():
                raise HereaboutsError(
                    f"{label.where}: the box is empty or outside {self.path.name}. Mend it."
                )
        return boxes


class _CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    width: int = 0
    height: int = 0


class _CocoBox(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, float, float]
    iscrowd: int | bool = 0


class _CocoClass(msgspec.Struct):
    id: int
    name: str


class _Coco(msgspec.Struct):
    images: list[_CocoImage]
    annotations: list[_CocoBox]
    categories: list[_CocoClass]


class _Tree:
    """The files under a folder, in which a label's photo is the nearest one of its name."""

    def __init__(self, root: Path) -> None:
        self.files = list(walk(root))
        self._photos = defaultdict(list)
        for photo in filter(is_photo, self.files):
            self._photos[photo.stem.casefold()].append(photo)

    def photo(self, stem: str, near: Path) -> Path | None:
        return _nearest(self._photos.get(stem.casefold(), []), near)

    def named_photo(self, name: str, label_file: Path) -> Path:
        typed = PureWindowsPath(name)
        if photo := self.photo(typed.stem, label_file.parent.joinpath(*typed.parts[-3:])):
            return photo
        raise HereaboutsError(f"{label_file}: its photo {name!r} is missing. Put it beside it.")


def _nearest(paths: list[Path], near: Path) -> Path | None:
    """`labels/train/1.txt` belongs to `images/train/1.jpg` rather than to `images/val/1.jpg`."""
    folders = set(near.parent.parts)

    def distance(path: Path) -> tuple[int, bool]:
        return len(folders ^ set(path.parent.parts)), path.name != near.name

    return min(paths, key=distance, default=None)


def read_labelled_photos(folder: Path) -> list[LabelledPhoto]:
    """Return every photo under `folder` that has a label file, with or without boxes."""
    tree = _Tree(folder)
    class_files = [
        path
        for path in tree.files
        if path.name.lower() in _CLASS_FILES
        or (path.suffix.lower() in (".yaml", ".yml") and "names:" in read_text(path))
    ]
    classes_in, photos = cache(read_classes), []
    for path in tree.files:
        kind = path.suffix.lower()
        if kind == ".xml":
            photos += _read_voc(path, tree)
        elif kind == ".json":
            photos += _read_coco(path, tree)
        elif kind == ".txt" and path not in class_files and (photo := tree.photo(path.stem, path)):
            class_file = _nearest(class_files, path)
            if class_file is None:
                raise HereaboutsError(
                    f"{path}: its classes have no names. Add a classes.txt with one name a line."
                )
            photos.append(_read_yolo(path, photo, classes_in(class_file)))
    return photos


def _read_yolo(path: Path, photo: Path, classes: tuple[str, ...]) -> LabelledPhoto:
    labels = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        try:
            kind, *rest = map(float, line.split())
            if not np.isfinite(rest).all():
                raise ValueError
            if len(rest) in (4, 5):  # a fifth is a score
                box = around(np.array(rest[:2]), np.array(rest[2:4]))
            else:
                outline = np.reshape(rest, (-1, 2))
                box = np.concatenate([outline.min(axis=0), outline.max(axis=0)])
            if (
                len(rest) < 4
                or kind not in range(len(classes))
                or not np.abs(box).max() < _MAX_SHARE
            ):
                raise ValueError
        except ValueError:
            raise HereaboutsError(
                f"{where}: is not a class from 0 to {len(classes) - 1}, then the box's centre "
                "and size as shares of the photo. Mend or remove it."
            ) from None
        if name := classes[int(kind)]:
            labels.append(Label(name, box, where))
    return LabelledPhoto(photo, labels, _SHARES)


def _read_voc(path: Path, tree: _Tree) -> list[LabelledPhoto]:
    try:
        root = ElementTree.parse(path).getroot()
        if root.find("image/box") is not None or root.find("track/box") is not None:
            raise _other_form(path, "CVAT's own")
        if root.tag != "annotation":
            return []  # another kind of file, such as a calibration
        labels = []
        for number, entry in enumerate(root.findall("object"), 1):
            where = f"{path}, object {number}"
            box = [
                float(entry.findtext(f"bndbox/{k}", "")) for k in ("xmin", "ymin", "xmax", "ymax")
            ]
            difficult = entry.findtext("difficult", "").strip() == "1"
            name = clean_name(entry.findtext("name", ""), where)
            labels.append(Label(name, np.array(box), where, difficult))
        width, height = (int(float(root.findtext(f"size/{k}") or 0)) for k in ("width", "height"))
    except (ElementTree.ParseError, OSError, LookupError, ValueError, OverflowError) as error:
        raise HereaboutsError(f"{path}: is not Pascal VOC ({error}). Export it again.") from error
    photo = (
        tree.photo(path.stem, path)
        or tree.photo(Path(path.stem).stem, path)  # photo.jpg.xml
        or tree.named_photo(root.findtext("filename", path.stem), path)
    )
    return [LabelledPhoto(photo, labels, _stated(width, height))]


def _read_coco(path: Path, tree: _Tree) -> list[LabelledPhoto]:
    text = read_text(path)
    if '"shapes"' in text and '"imagePath"' in text:
        raise _other_form(path, "LabelMe")
    if text and '"annotations"' not in text:
        return []  # another kind of file, such as a lens
    try:
        coco = msgspec.json.decode(text, type=_Coco, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise HereaboutsError(f"{path}: is not COCO ({error}). Export it again.") from error
    names = {kind.id: kind.name for kind in coco.categories}
    labels: dict[int | str, list[Label]] = {image.id: [] for image in coco.images}
    if len(labels) < len(coco.images) or len(names) < len(coco.categories):
        raise HereaboutsError(f"{path}: gives two images or categories one id. Export it again.")
    for number, entry in enumerate(coco.annotations, 1):
        where = f"{path}, annotation {number}"
        if entry.image_id not in labels or entry.category_id not in names:
            raise HereaboutsError(f"{where}: its image or category is not listed. Export it again.")
        name = clean_name(names[entry.category_id], where)
        labels[entry.image_id].append(
            Label(name, from_corner(entry.bbox), where, bool(entry.iscrowd))
        )
    return [
        LabelledPhoto(tree.named_photo(i.file_name, path), labels[i.id], _stated(i.width, i.height))
        for i in coco.images
    ]


def _stated(width: int, height: int) -> Size | None:
    """Some tools write 0 for a size that they do not know."""
    return (width, height) if 1 < min(width, height) <= max(width, height) < 2**31 else None


def _other_form(path: Path, form: str) -> HereaboutsError:
    return HereaboutsError(f"{path}: is in {form} form. Export it as YOLO, Pascal VOC or COCO.")
