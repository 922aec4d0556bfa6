import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.calibration.files import write_lens
from hereabouts.cli.main import main
from hereabouts.export.predictor.samples import cut_samples
from hereabouts.export.predictor.tracks import COLUMNS, FlaggedTrack, read_tracks
from hereabouts.export.predictor.training import fit_trees, flatten
from hereabouts.export.tables import write_table
from hereabouts.models.errors import HereaboutsError
from hereabouts.models.lens import Lens
from hereabouts.models.objects.angles import angles_of, resample
from hereabouts.models.objects.predictor import Predictor, shipped_predictor

LENS = Lens.from_fov((640, 480), 120)


def test_the_flattened_trees_give_the_trained_models_scores():
    rng = np.random.default_rng(0)
    described = rng.normal(size=(1500, 12)).round(1).astype(np.float32)
    wanted = described[:, 0] * described[:, 1] + rng.normal(size=1500) > 0.5
    model = fit_trees(described[:1000], wanted[:1000], 30)
    expected = model.predict_proba(described)[:, 1]
    assert flatten(model).scores(described) == pytest.approx(expected, abs=1e-6)


def test_one_scene_has_one_view_through_any_lens():
    rays = np.array([[0.1, 0.3, 1], [0.2, 0.2, 1], [0.3, 0.3, 1], [0.2, 0.4, 1]])
    views = []
    for lens in (LENS, Lens.from_fov((1920, 1080), 90, "pinhole")):
        points = lens.pixels(rays) + 0.5
        views.append(angles_of(np.concatenate([points.min(0), points.max(0)])[None], lens))
    assert views[0] == pytest.approx(views[1], abs=0.003)


def test_resampling_bridges_steps_but_not_gaps():
    times = np.array([0.0, 1, 5])
    found = resample(times, times[:, None], np.array([-0.1, 0.25, 1, 3, 5, 5.1]))[:, 0]
    np.testing.assert_array_equal(found, [np.nan, 0.25, 1, np.nan, 5, np.nan])


def test_a_sample_sees_nothing_of_its_future():
    rng = np.random.default_rng(0)
    views = np.hstack([np.sort(rng.random((9, 4))), np.ones((9, 2))])

    def fifth(count):
        tracks = [
            FlaggedTrack("mug", np.arange(count) * 1.0, v[:count], np.arange(count) > 4)
            for v in (views, views[::-1])
        ]
        return cut_samples([tracks])[[4]]

    np.testing.assert_array_equal(fifth(9).described, fifth(5).described)
    assert fifth(9).next.all()


def test_a_use_is_due_in_the_five_seconds_before_it_and_never_during_it():
    times = np.arange(14.0)
    track = FlaggedTrack("mug", times, np.tile([0, 0, 1, 1, 1, 1.0], (14, 1)), abs(times - 9) < 2)
    assert times[cut_samples([[track]]).due].tolist() == [3, 4, 5, 6, 7]


ADL = "3 10 20 50 80 {0} 0 mug/cup\n3 12 20 52 80 {1} 1 mug/cup\n4 9 9 19 19 90 0 mug/cup \n"


def test_adl_reads_the_same_as_published_and_in_the_copy_without_track_numbers(tmp_path):
    copy = "10 20 50 80 0 0 7 passive_mug/cup\n12 20 52 80 30 1 8 active_mug/cup\n"
    (tmp_path / "object_annot_P_01.txt").write_text(ADL.format(0, 30))
    (tmp_path / "object_annot_P_01_annotated_frames.txt").write_text("0\n30\n")
    (tmp_path / "object_annot_P_02.txt").write_text(copy)
    (published, other), (copied,) = read_tracks(tmp_path, None)
    for track in (published, copied):
        assert (track.name, *track.times, *track.active) == ("mug_cup", 0, 1, False, True)
    np.testing.assert_array_equal(published.angles, copied.angles)
    assert other.times.tolist() == [3]


@given(st.booleans(), st.integers(0, 90), st.sampled_from([*"07-.e, \n", "", "nan", "1e99"]))
def test_damaged_tracks_give_sound_ones_or_a_message(tmp_path_factory, adl, at, noise):
    table = f"{','.join(COLUMNS)}\n0,1,mug,10,20,40,60,0\n1,1,mug,12,20,40,60,1\n"
    name, text = ("object_annot_P_01.txt", ADL.format(0, 30)) if adl else ("a.csv", table)
    folder = tmp_path_factory.mktemp("tracks")
    (folder / name).write_text(text[:at] + noise + text[at + 1 :])
    try:
        (tracks,) = read_tracks(folder, LENS)
    except HereaboutsError as error:
        assert name in str(error)
    else:
        assert all(np.isfinite(x.angles).all() and (np.diff(x.times) > 0).all() for x in tracks)


def train(folder, count, output="mine.npz"):
    """This wearer uses whatever is on the right."""
    rows = [
        (9 * track + t, track, "mug", 100 + 300 * (track % 2), 200, 50, 50, t > 2 and track % 2)
        for track in range(count)
        for t in np.arange(0, 4, 0.5)
    ]
    write_table(folder / "tracks.csv", COLUMNS, rows)
    write_lens(LENS, folder / "lens.json")
    paths = [str(folder / name) for name in ("tracks.csv", "lens.json", output)]
    arguments = ["train-predictor", paths[0], "--lens", paths[1], "-o", paths[2], "--by-name"]
    return CliRunner().invoke(main, arguments)


@pytest.mark.parametrize("output", ["tracks.csv", "lens.json"])
def test_training_never_writes_over_its_input(tmp_path, output):
    assert "is also an input" in train(tmp_path, 44, output).output


def test_training_on_a_users_own_tracks(tmp_path):
    assert "training needs 20 of each" in train(tmp_path, 6).output
    assert train(tmp_path, 44).exit_code == 0
    samples = cut_samples(read_tracks(tmp_path / "tracks.csv", LENS))
    predictor = Predictor.from_bytes((tmp_path / "mine.npz").read_bytes())
    scores, due = predictor.scores(samples.described, ["Mug"] * len(samples.t))
    assert scores[samples.next].min() > 0.5 > scores[samples.passive & ~samples.next].max()
    assert due[samples.due].min() > 0.5 > due[~samples.due].max()


@pytest.mark.optin
def test_the_command_reproduces_the_shipped_predictor_from_adl(data, tmp_path):
    CliRunner().invoke(main, ["train-predictor", str(data / "adl"), "-o", str(tmp_path / "p.npz")])
    samples = cut_samples(read_tracks(data / "adl", None)[6:])
    assert samples.next.sum() == 687
    samples = samples[samples.next]
    ours, shipped = (
        Predictor.from_bytes(part).scores(samples.described, [])
        for part in ((tmp_path / "p.npz").read_bytes(), shipped_predictor())
    )
    for retrained, kept in zip(ours, shipped, strict=True):
        assert np.corrcoef(retrained, kept)[0, 1] > 0.95
