import io
import shutil
import tracemalloc
import zipfile
from contextlib import suppress
from dataclasses import replace

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from hereabouts.device.bundle_file import write_bundle
from hereabouts.device.network.graph import pack_graph, unpack_graph
from hereabouts.export.bundles.export import export_bundle
from hereabouts.export.home import CHECK, ENROLMENT, read_home
from hereabouts.models import bundle as bundles
from hereabouts.models.bundle import Bundle, Manifest, pack_arrays, read_bundle, unpack_arrays
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.places.memory import MEMORIES, pack_memories, unpack_memories
from hereabouts.models.places.prior import PRIOR
from hereabouts.models.recogniser import Recogniser
from tests.places.conftest import command, snapshot


def test_a_home_exports_without_its_clips_and_keeps_the_bundle_before(copy, bundle):
    shutil.rmtree(copy / "clips")
    (copy / "home.zip").write_bytes(b"the old one")
    for _ in range(2):  # the second changes nothing
        assert command("export", copy / "home", "-o", copy / "home.zip").exit_code == 0
    assert read_bundle(copy / "home.zip").parts == bundle.parts
    assert (copy / "home.previous.zip").read_bytes() == b"the old one"


@pytest.mark.parametrize("target", ["clips/study.mp4", "home/enrolment.bin", "clips", "."])
def test_export_replaces_only_a_bundle(copy, target):
    before = snapshot(copy)
    result = command("export", copy / "home", "-o", copy / target)
    assert result.exit_code == 1 and str(copy / target) in result.stderr
    assert snapshot(copy) == before


def test_tflite_gives_onnx_answers(demo, tmp_path):
    pytest.importorskip("ai_edge_litert")
    export_bundle(demo / "home", tmp_path / "lite.zip", "tflite")
    onnx, lite = (
        command(
            "segment", path, demo / "walks/walk.mp4", "-o", tmp_path / f"{path.stem}.csv"
        ).stdout
        for path in (demo / "home.zip", tmp_path / "lite.zip")
    )
    assert "kitchen" in onnx and onnx == lite
    assert "litert" in Recogniser(read_bundle(tmp_path / "lite.zip")).backend_name


def coarse_network(home):
    graph = unpack_graph(home.parts["backbone.graph"])
    step, zero = graph.scales["blocks.1.0"]
    scales = graph.scales | {"blocks.1.0": (200 * step, zero)}
    return {"backbone.graph": pack_graph(replace(graph, scales=scales))}


def other_features(home):
    arrays = unpack_arrays(home.parts[CHECK])
    shuffled = {name: array[::-1] for name, array in arrays.items() if name.startswith("int8")}
    return {CHECK: pack_arrays(arrays | shuffled)}


@pytest.mark.parametrize(
    ("spoil", "words"), [(coarse_network, "network disagrees"), (other_features, "answer on only")]
)
def test_a_bundle_that_disagrees_with_float_is_refused(copy, spoil, words):
    home = read_home(copy / "home")
    write_bundle(Bundle(home.manifest, home.parts | spoil(home)), copy / "home" / ENROLMENT)
    (copy / "home.zip").write_bytes(b"the old one")
    result = command("export", copy / "home", "-o", copy / "home.zip")
    assert result.exit_code == 1 and words in result.stderr
    assert (copy / "home.zip").read_bytes() == b"the old one"


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255), st.booleans())
def test_a_damaged_bundle_is_refused_or_whole(bundle, tmp_path_factory, where, byte, cut):
    small, path = (
        Bundle(bundle.manifest, {"part": b"weights"}),
        tmp_path_factory.mktemp("b") / "b.zip",
    )
    write_bundle(small, path)
    content = path.read_bytes()
    at = int(where * len(content))
    path.write_bytes(content[:at] if cut else content[:at] + bytes([byte]) + content[at + 1 :])
    try:
        assert read_bundle(path) == small
    except HereaboutsError as error:
        assert "b.zip: is damaged" in str(error)


def test_an_edited_bundle_is_refused(demo, tmp_path):
    with zipfile.ZipFile(demo / "home.zip") as old, zipfile.ZipFile(tmp_path / "b.zip", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'"kitchen"', b'"pantry"'))
    with pytest.raises(HereaboutsError, match="checksums do not match"):
        read_bundle(tmp_path / "b.zip")


def test_a_newer_bundle_asks_for_an_upgrade(bundle, tmp_path):
    write_bundle(Bundle(structs.replace(bundle.manifest, format_version=3), {}), tmp_path / "b.zip")
    with pytest.raises(HereaboutsError, match="Upgrade"):
        read_bundle(tmp_path / "b.zip")


def test_an_oversized_bundle_is_refused_unread(demo, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(HereaboutsError, match="limit of 1 MB"):
        read_bundle(demo / "home.zip")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda parts: {"backbone.scales.json": b"junk"},
        lambda parts: {"backbone.scales.json": b"{}"},
        lambda parts: {MEMORIES: parts[PRIOR]},
        lambda parts: {MEMORIES: pack_memories(unpack_memories(parts[MEMORIES])[1:])},
        lambda parts: {MEMORIES: _altered(parts[MEMORIES], lambda array: array * 1.0)},
        lambda parts: {MEMORIES: _altered(parts[MEMORIES], lambda array: -array)},
        lambda parts: {PRIOR: _altered(parts[PRIOR], lambda array: array[1:])},
        lambda parts: {PRIOR: _altered(parts[PRIOR], lambda array: array * np.float32(1e30))},
    ],
)
def test_parts_that_do_not_fit_are_refused_before_any_frame(bundle, spoil):
    with pytest.raises(HereaboutsError, match="Export it again"):
        Recogniser(Bundle(bundle.manifest, {**bundle.parts, **spoil(bundle.parts)}))


def _altered(part, alter):
    return pack_arrays({name: alter(array) for name, array in unpack_arrays(part).items()})


@pytest.mark.parametrize(
    "entry",
    [
        b"\x0a\x08location\x12\x09side.bin_",
        b"\x12\x09side.bin_\x0a\x08location",
        b"\x0a\x88\x00location\x12\x08side.bin",
    ],
    ids=["as onnx writes it", "value first", "long length"],
)
def test_a_model_cannot_read_other_files(bundle, tmp_path, monkeypatch, entry):
    monkeypatch.chdir(tmp_path)
    model = onnx.load_from_string(bundle.parts["backbone.onnx"])
    onnx.save(model, "backbone.onnx", save_as_external_data=True, location="side.bin_")
    written = (tmp_path / "backbone.onnx").read_bytes()
    respelled = written.replace(b"\x0a\x08location\x12\x09side.bin_", entry)
    tensors = onnx.load_from_string(respelled).graph.initializer
    assert entry in respelled and any(tensor.external_data for tensor in tensors)
    with pytest.raises(HereaboutsError, match="another file"):
        Recogniser(Bundle(bundle.manifest, {**bundle.parts, "backbone.onnx": respelled}))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_one_bad_number_in_any_array_is_refused(bundle, value):
    arrays = unpack_arrays(bundle.parts["prior.npz"])
    for name, array in arrays.items():
        spoiled = array.copy()
        spoiled.flat[-1] = value
        parts = {**bundle.parts, "prior.npz": pack_arrays({**arrays, name: spoiled})}
        with pytest.raises(HereaboutsError, match="damaged"):
            Recogniser(Bundle(bundle.manifest, parts))


@given(st.integers(0, 127), st.binary(min_size=1, max_size=3))
@settings(max_examples=300)
def test_a_damaged_array_header_is_refused_or_gives_an_array(at, junk):
    np.save(array := io.BytesIO(), np.arange(6.0).reshape(2, 3))
    content = array.getvalue()
    with zipfile.ZipFile(part := io.BytesIO(), "w") as archive:
        archive.writestr("a.npy", content[:at] + junk + content[at + len(junk) :])
    try:
        assert unpack_arrays(part.getvalue(), {"a": (2, 3)})["a"].shape == (2, 3)
    except HereaboutsError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_part_that_understates_its_size_takes_no_more_memory(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "b.zip", "w", method) as archive:
        archive.writestr("manifest.json", bytes(8 * 2**20))
        archive.getinfo("manifest.json").file_size = 100
    tracemalloc.start()
    with pytest.raises(HereaboutsError, match="damaged"):
        read_bundle(tmp_path / "b.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_a_bundle_too_large_to_read_is_not_written(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(bundles, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(HereaboutsError, match="limit of 1 MB"):
        write_bundle(bundle, tmp_path / "b.zip")
    assert not list(tmp_path.iterdir())


SIZES = st.sampled_from([0, 1, 31, 360, 5000, 10**9, -4])
NUMBERS = st.sampled_from([0, -1, 1e-30, 0.3, 180, 1e6, 1e300])


@given(
    st.one_of(
        st.tuples(st.just("image_size"), st.lists(SIZES, min_size=2, max_size=2)),
        st.tuples(
            st.sampled_from(["focal_px", "centre_px", "circle_px", "coefficients"]),
            st.lists(NUMBERS, min_size=2, max_size=4),
        ),
    )
)
def test_a_bundle_with_any_lens_is_refused_or_answers(bundle, rooms, change):
    fields = msgspec.to_builtins(bundle.manifest)
    fields["lens"].update([change])
    with suppress(msgspec.ValidationError, HereaboutsError):
        recogniser = Recogniser(Bundle(msgspec.convert(fields, Manifest), bundle.parts))
        recogniser.see(0, rooms["study"][8])
        evidence = recogniser.state.estimate.evidence
        assert evidence is None or np.isfinite(evidence.log_likelihoods).all()


def test_a_bundle_names_no_path(demo):
    with zipfile.ZipFile(demo / "home.zip") as archive:
        assert not any(b"clips" in archive.read(name) for name in archive.namelist())


def test_a_pickle_in_a_bundle_is_not_loaded(bundle):
    np.savez(buffer := io.BytesIO(), background=np.array([print], object))
    with pytest.raises(HereaboutsError, match="damaged"):
        Recogniser(Bundle(bundle.manifest, {**bundle.parts, "prior.npz": buffer.getvalue()}))
