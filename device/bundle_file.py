"""Write a bundle: on the laptop to export it, and on the device to keep the last good one."""

import zipfile
from pathlib import Path

from hereabouts.device.outputs import replacing
from hereabouts.models import bundle as bundles
from hereabouts.models.bundle import Bundle, bundle_files, read_bundle
from hereabouts.models.errors import HereaboutsError


def write_bundle(bundle: Bundle, path: Path) -> None:
    files = bundle_files(bundle)
    if sum(map(len, files.values())) > bundles.MAX_UNPACKED_BYTES:
        raise HereaboutsError(f"{path}: is not written, as {bundles.too_large()}.")
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def holds_bundle(path: Path, bundle: Bundle) -> bool:
    """Tell whether a file is already this very bundle."""
    try:
        return read_bundle(path) == bundle
    except HereaboutsError:
        return False
