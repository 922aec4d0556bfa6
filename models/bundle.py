"""The bundle: one zip file of a manifest and the checksummed parts that it lists."""

import hashlib
import io
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray

from hereabouts.models.backends import Runtime
from hereabouts.models.camera import CameraNote, SourceFormat
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.events import ELSEWHERE
from hereabouts.models.lens import Lens
from hereabouts.models.names import folded, name_fault

FORMAT_VERSION = 2
MAX_PLACES = 250
MAX_UNPACKED_BYTES = 512 * 2**20
_MANIFEST = "manifest.json"
_CHECKSUMS = "checksums.json"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, msgspec.DecodeError),
    *(EOFError, OverflowError, SyntaxError, tokenize.TokenError),  # from a broken array header
    *(KeyError, MemoryError, OSError, RuntimeError, TypeError, ValueError),
)


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    runtime: Runtime
    lens: Lens
    places: tuple[str, ...]
    objects: tuple[str, ...] = ()
    counts_people: bool = False
    camera: CameraNote | None = None
    ids: dict[str, str] = {}  # of the places for which `id_of` is not the name

    def __post_init__(self) -> None:
        if len(self.places) > MAX_PLACES or ELSEWHERE in self.places:
            raise ValueError(f"it must name at most {MAX_PLACES} places")
        for names in (self.places, self.objects):
            if len(set(names)) < len(names) or any(map(name_fault, names)):
                raise ValueError("it has a name twice, or one that cannot be published")

    def id_of(self, place: str) -> str:
        """Return what Home Assistant knows a place by, which outlasts a change of name."""
        return self.ids.get(place, folded(place))

    def check_source(self, source: SourceFormat, bundle: object) -> None:
        """Refuse a source that shows another view than the one enrolled, naming both."""
        if source.note and self.camera:
            self.camera.check_same(source.note, bundle, source.name)
        self.lens.check_fits(source.size, f"{source.name}, for {bundle}")


class _Version(msgspec.Struct):
    format_version: int


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    parts: Mapping[str, bytes]  # by file name

    def part(self, name: str) -> bytes:
        if name not in self.parts:
            raise HereaboutsError(f"The bundle has no {name}. Write it with `hereabouts export`.")
        return self.parts[name]


@contextmanager
def loading() -> Iterator[None]:
    """Word any failure to put parts to use: they passed their checksums, but can hold anything."""
    try:
        with np.errstate(all="ignore"):
            yield
    except HereaboutsError:
        raise
    except Exception as error:
        raise HereaboutsError(
            f"The bundle's parts do not fit together ({type(error).__name__}). Export it again."
        ) from error


def pack_arrays(arrays: Mapping[str, Any]) -> bytes:
    """Return named arrays as the bytes of an .npz part."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            # Unlike numpy.savez this stamps no time, so equal arrays give equal bytes.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as file:
                np.save(file, array, allow_pickle=False)
    return buffer.getvalue()


def unpack_arrays(
    part: bytes, shapes: Mapping[str, tuple[int | str, ...]] | None = None
) -> dict[str, NDArray[Any]]:
    """Return the arrays of an .npz part, refusing NaN and infinity.

    Those named in `shapes` must be there, hold real numbers and have that shape. A word stands for
    any one length, the same wherever it is used:
    {"weights": ("classes", 96), "bias": ("classes",)}.
    """
    try:
        arrays = {
            name.removesuffix(".npy"): read_array(io.BytesIO(content), allow_pickle=False)
            for name, content in _unzipped(io.BytesIO(part)).items()
        }
        for name, array in arrays.items():
            if array.dtype.kind not in "biuU" and not np.isfinite(array).all():
                raise ValueError(f"{name} must hold finite numbers")
        lengths: dict[str, int] = {}
        for name, shape in (shapes or {}).items():
            if arrays[name].dtype.kind not in "iuf":
                raise ValueError(f"{name} must hold real numbers")
            for wanted, length in zip(shape, arrays[name].shape, strict=True):
                if isinstance(wanted, str):
                    wanted = lengths.setdefault(wanted, length)
                if length != wanted:
                    raise ValueError(f"{name} has the wrong shape")
        return arrays
    except _DAMAGE as error:
        raise HereaboutsError("Its arrays are damaged. Export it again.") from error


def bundle_files(bundle: Bundle) -> dict[str, bytes]:
    """Return what a bundle's zip file holds, by name."""
    files = {_MANIFEST: msgspec.json.format(msgspec.json.encode(bundle.manifest)), **bundle.parts}
    return files | {_CHECKSUMS: msgspec.json.encode(_checksums(files))}


def read_bundle(path: Path | str, remedy: str = "Copy it again, or export a new one.") -> Bundle:
    """Read and verify a bundle in memory; nothing is unpacked to disk."""
    try:
        files = _unzipped(Path(path))
        version = msgspec.json.decode(files[_MANIFEST], type=_Version).format_version
        if version > FORMAT_VERSION:
            raise HereaboutsError(
                f"{path}: is a format {version} bundle, newer than this Hereabouts reads "
                f"({FORMAT_VERSION}). Upgrade Hereabouts on this device."
            )
        if msgspec.json.decode(files.pop(_CHECKSUMS)) != _checksums(files):
            raise ValueError("its checksums do not match")
        return Bundle(msgspec.json.decode(files.pop(_MANIFEST), type=Manifest), files)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise HereaboutsError(
            f"{path}: {error.strerror}. Give the file that `hereabouts export` wrote."
        ) from error
    except _DAMAGE as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise HereaboutsError(f"{path}: is damaged or not a bundle ({cause}). {remedy}") from error


def _unzipped(source: Path | io.BytesIO) -> dict[str, bytes]:
    with zipfile.ZipFile(source) as archive:
        entries = archive.infolist()
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise ValueError(too_large())
        # A stated size may be a lie. zipfile keeps to it only in a sized read, with these methods.
        if {entry.compress_type for entry in entries} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise ValueError("it was packed by another program")
        return {entry.filename: archive.open(entry).read(entry.file_size) for entry in entries}


def too_large() -> str:
    return f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20} MB"


def _checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
