import os
import shutil
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.limits import MAX_SIDE_PX
from hereabouts.device.sources.notes import write_note
from hereabouts.device.sources.photos import read_photo, timed
from hereabouts.device.sources.recording import open_recording
from hereabouts.device.sources.writer import writing_video
from hereabouts.models.errors import HereaboutsError
from tests.device.rig import NOTE, SIZE, texture

PICTURE = texture()


def numbered(index):
    """A picture whose top edge tells, in binary, which frame it is."""
    image = PICTURE.copy()
    image[:16, :96] = np.repeat(40 + 180 * (index >> np.arange(6) & 1), 16)[:, None]
    return image


def number(image):
    return (image[8, 8:96:16, 1] > 128) @ 2 ** np.arange(6)


def difference(image, other):
    return np.abs(image.astype(int) - other).mean()


@pytest.fixture(scope="module")
def encode(tmp_path_factory):
    """Encode 60 numbered frames at 30 a second with FFmpeg's own command."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    folder = tmp_path_factory.mktemp("videos")
    pixels = np.stack([numbered(index) for index in range(60)]).tobytes()

    def encode(name, options="", source=None, fps=30):
        raw = f"-f rawvideo -pix_fmt bgr24 -s 160x120 -r {fps} -i - -pix_fmt yuv420p -crf 16"
        command = ["ffmpeg", "-v", "error", "-y", *(source or raw.split()), *options.split()]
        subprocess.run([*command, folder / name], input=b"" if source else pixels, check=True)
        return folder / name

    return encode


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", ""),
        ("Küche 台所 100%d.MOV", ""),
        ("hevc.mp4", "-c:v libx265 -x265-params log-level=0 -tag:v hvc1"),
        ("ten-bit.mkv", "-pix_fmt yuv420p10le"),
        ("offset.ts", ""),
        ("fragments.mp4", "-movflags frag_keyframe+empty_moov"),
        ("webcam.avi", "-c:v mjpeg -pix_fmt yuvj420p -q:v 2"),
        ("pi.h264", "-bf 0 -profile:v baseline"),
        ("raw-from-a-pi.mp4", "-bf 0 -f h264"),
        ("misnamed.h264", "-f mp4"),
        ("reordered.avi", "-c:v libx264"),
        ("divx.avi", "-c:v mpeg4 -q:v 2 -bf 2"),
        ("live.mkv", "-live 1"),
        ("dvd.mpg", "-c:v mpeg2video -q:v 2 -bf 2"),
        ("interlaced.mts", "-flags +ildct+ilme -pix_fmt yuv422p"),
        ("bt709.mp4", "-vf scale=out_color_matrix=bt709 -colorspace bt709"),
        ("full-range.webm", "-vf scale=out_range=pc -color_range pc -deadline realtime"),
        ("late-start.mp4", "-output_ts_offset 100"),
        ("anamorphic.mp4", "-vf scale=120:120,setsar=4/3"),
    ],
)
def test_every_kind_of_video_gives_the_same_frames_at_the_same_times(encode, name, options):
    recording = open_recording(encode(name, options))
    assert (recording.size, recording.frame_count) == (SIZE, 60)
    assert recording.duration_s == pytest.approx(2, abs=0.002)
    frames = list(recording.frames(10))
    assert [frame.t for frame in frames] == pytest.approx(np.arange(20) / 10, abs=0.001)
    assert [number(frame.image) for frame in frames] == list(range(0, 60, 3))
    assert difference(frames[0].image, numbered(0)) < 9


@pytest.mark.parametrize(
    ("fps", "options"),
    [(10, ""), (29.97, "-vf setsar=7/5,crop=150:110 -colorspace bt709"), (15, "-flags +ildct")],
)
def test_a_raw_stream_keeps_the_rate_that_it_states(encode, fps, options):
    recording = open_recording(encode("rate.h264", options, fps=fps))
    assert [frame.t for frame in recording.frames()][-1] == pytest.approx(59 / fps, abs=0.001)


def test_a_raw_stream_without_a_rate_says_what_is_assumed(encode, caplog):
    assert open_recording(encode("pi.mjpeg", "-pix_fmt yuvj420p")).duration_s == 2
    assert "30 frames a second are assumed" in caplog.text


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), np.rot90(numbered(0), -1)),
        ((-1, 0, 0, -1), np.rot90(numbered(0), 2)),
        ((0, -1, 1, 0), np.rot90(numbered(0))),
        ((-1, 0, 0, 1), numbered(0)[:, ::-1]),
        ((1, 0, 0, -1), numbered(0)[::-1]),
        ((0, 1, 1, 0), numbered(0).transpose(1, 0, 2)),
    ],
)
def test_a_tag_that_turns_or_mirrors_is_followed(encode, matrix, shown):
    """The matrix (a, b, c, d) shows the stored pixel (x, y) at (ax + cy, bx + dy)."""
    path = encode("tagged.mp4", "-frames:v 2")

    def packed(a, b, c, d):
        return struct.pack(">5i", a << 16, b << 16, 0, c << 16, d << 16)

    before, _, after = path.read_bytes().rpartition(packed(1, 0, 0, 1))  # the track's own
    path.write_bytes(before + packed(*matrix) + after)
    recording = open_recording(path)
    assert recording.size == shown.shape[1::-1]
    assert difference(next(recording.frames()).image, shown) < 9


@pytest.mark.optin  # FFmpeg spends seconds on its colour table
@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_looks_like_its_source_or_says_why_not(encode, transfer, caplog):
    grade = f"zscale=tin=bt709:pin=bt709:min=170m:t={transfer}:p=bt2020:m=bt2020nc:npl=203"
    path = encode("hdr.mp4", f"-vf format=yuv420p,{grade} -pix_fmt yuv420p10le")
    image = next(open_recording(path).frames()).image
    assert difference(image, numbered(0)) < 20 or "pale" in caplog.text


def test_a_variable_rate_keeps_its_timestamps(encode):
    path = encode("vfr.mp4", r"-vf select=lt(n\,30)+not(mod(n\,6)) -vsync vfr")
    frames = list(open_recording(path).frames(10))
    assert len(frames) == 15
    assert [f.t for f in frames] == pytest.approx([number(f.image) / 30 for f in frames], abs=0.001)


def test_few_frames_from_a_fast_video_keep_their_times(encode):
    frames = list(open_recording(encode("fast.mp4", fps=60)).frames(10))
    assert [int(frame.t * 10 + 0.05) for frame in frames] == list(range(10))
    assert [f.t for f in frames] == pytest.approx([number(f.image) / 60 for f in frames], abs=0.001)


@pytest.mark.parametrize(
    "codec",
    [
        "libx264",
        "libx264 -x264-params open-gop=1",
        "libx264 -x264-params intra-refresh=1",
        "libx265 -x265-params log-level=0",
    ],
)
def test_a_long_clip_is_sampled_on_time_and_alike_from_any_thread(encode, codec):
    """Key frames are enough for the lower rate, and not for the higher."""
    path = encode("long.mp4", f"-c:v {codec} -g 5", fps=5)

    def sample(fps):
        return [(frame.t, number(frame.image)) for frame in open_recording(path).frames(fps)]

    alone = {fps: sample(fps) for fps in (0.4, 1.2, 5)}
    for fps, frames in alone.items():
        assert len(frames) >= int(12 * fps)
        assert [t for t, _ in frames] == pytest.approx([index / 5 for _, index in frames])
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sample, [*alone] * 4)) == [*alone.values()] * 4


def test_a_late_start_gives_the_frames_of_a_straight_read(encode):
    steady = encode("steady.mp4", "-g 8", fps=5)
    for path in [
        steady,
        encode("uneven.mp4", r"-vf select=lt(n\,20)+not(mod(n\,8)) -vsync vfr", fps=5),
        encode("cut.mp4", "-c copy", ["-ss", "0.5", "-i", steady]),
        encode("steady.mkv", "-c copy", ["-i", steady]),
        encode("steady.ts", "-c copy", ["-i", steady]),
    ]:
        recording = open_recording(path)
        whole = [(frame.t, frame.image.tobytes()) for frame in recording.frames()]
        for start_s in (0.5, 3.1, 7.9, 10.3, 99):
            late = [(frame.t, frame.image.tobytes()) for frame in recording.frames(None, start_s)]
            assert late == [pair for pair in whole if pair[0] >= start_s], (path, start_s)
    assert [f.t for f in open_recording(steady).frames(wanted=lambda t: t in (1, 3))] == [1, 3]


def test_a_slow_video_is_counted_whole_and_read_from_any_frame(encode):
    """Its packets are whole seconds out of order."""
    recording = open_recording(encode("slow.mp4", "-g 9 -x264-params open-gop=1", fps=1))
    assert (recording.frame_count, recording.duration_s) == (60, 60)
    assert [number(next(recording.frames(None, t)).image) for t in range(30)] == list(range(30))


def test_a_title_in_another_encoding_is_no_obstacle(encode):
    path = encode("titled.avi", "-frames:v 2 -metadata title=cafe")
    path.write_bytes(path.read_bytes().replace(b"cafe", b"caf\xe9"))
    assert open_recording(path).frame_count == 2


def test_the_first_track_is_read_and_longer_sound_is_no_cut(encode):
    inputs = ["-i", encode("plain.mp4"), "-f", "lavfi", "-i", "color=d=3", "-f", "lavfi", "-i"]
    for name in ("tracks.mkv", "tracks.mov", "tracks.avi"):
        path = encode(name, "-map 0 -map 1 -map 2 -c:v mpeg4", [*inputs, "sine=d=4"])
        assert (open_recording(path).size, open_recording(path).frame_count) == (SIZE, 60)


def test_a_first_fragment_is_not_taken_for_the_whole(encode):
    path = encode("fragments.mov", "-g 10 -movflags frag_keyframe")
    assert open_recording(path).duration_s == pytest.approx(2, abs=0.04)


def test_a_song_with_a_cover_is_no_video(encode, tmp_path):
    cv2.imwrite(str(tmp_path / "cover.jpg"), PICTURE)
    inputs = ["-f", "lavfi", "-i", "sine=d=1", "-i", tmp_path / "cover.jpg"]
    song = encode("song.mp4", "-map 0 -map 1 -c:v copy -disposition:v attached_pic", inputs)
    with pytest.raises(HereaboutsError, match="not a video"):
        open_recording(song)


def test_a_trim_hides_frames_and_is_no_cut(encode):
    path = encode("trimmed.mp4", "-c copy", ["-ss", "1", "-i", encode("whole.mp4")])
    recording = open_recording(path)
    assert recording.duration_s == pytest.approx(1, abs=0.04)
    assert number(next(recording.frames()).image) == 30


def test_joined_files_keep_time_running_forward(encode, tmp_path):
    (tmp_path / "joined.ts").write_bytes(encode("part.ts").read_bytes() * 2)
    times = [frame.t for frame in open_recording(tmp_path / "joined.ts").frames()]
    assert np.diff(times).min() > 0 and times[-1] == pytest.approx(4, abs=0.15)
    assert open_recording(tmp_path / "joined.ts").duration_s == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", ""), ("b.mp4", "-movflags faststart"), ("c.mkv", ""), ("d.avi", "")],
)
def test_a_cut_off_video_is_refused(encode, name, options):
    path = encode(name, options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 9 // 10])
    with pytest.raises(HereaboutsError, match=f"{name}: is cut off"):
        open_recording(path)


def test_damage_in_the_middle_is_named_and_the_rest_is_read(encode, caplog):
    path = encode("damaged.mp4", "-g 1")
    content = bytearray(path.read_bytes())
    content[len(content) // 3 : len(content) // 2] = bytes(len(content) // 2 - len(content) // 3)
    path.write_bytes(content)
    assert [frame.t for frame in open_recording(path).frames()][-1] == pytest.approx(59 / 30, 0.01)
    assert "damaged frames" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.h264", "a.jpg", "a.heic", "a.txt"])
@pytest.mark.parametrize("content", [None, b"", b"shopping list\n" * 400])
def test_what_is_no_recording_is_refused_by_name(tmp_path, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(HereaboutsError, match=name):
        list(open_recording(tmp_path / name).frames())


@pytest.fixture(scope="module")
def samples(encode):
    names = ("sample.mp4", "sample.mkv", "sample.h264", "sample.jpg", "sample.png")
    paths = [encode(name, f"-frames:v {1 if name.endswith('g') else 6}") for name in names]
    return [(path, path.read_bytes()) for path in paths]


@given(st.data())
def test_any_damage_gives_frames_in_order_or_a_message(samples, data):
    path, whole = data.draw(st.sampled_from(samples))
    content = bytearray(whole)
    near_an_end = st.integers(-900, 600)  # where the headers are
    for index, byte in data.draw(st.lists(st.tuples(near_an_end, st.integers(0, 255)), max_size=6)):
        content[index] = byte
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        recording = open_recording(path)
        frames = list(recording.frames(10))
        assert recording.duration_s > 0 and {frame.size for frame in frames} == {recording.size}
        assert frames[0].t == 0 and (np.diff([frame.t for frame in frames]) > 0).all()
    except HereaboutsError as error:
        assert path.name in str(error)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_that_is_not_text_is_refused(tmp_path):
    (tmp_path / "caf\udce9.mp4").touch()
    with pytest.raises(HereaboutsError, match="Rename"):
        open_recording(tmp_path / "caf\udce9.mp4")


def save_photo(path, image, taken=None, orientation=1):
    pillow = pytest.importorskip("PIL.Image")
    exif = pillow.Exif()
    exif[0x0112] = orientation
    if taken:
        exif[0x0132] = "2031:01:01 00:00:00"  # edited later
        exif[0x8769] = {0x9003: taken}
    pillow.fromarray(image[..., ::-1]).save(path, exif=exif.tobytes(), quality=95, subsampling=0)


def test_photos_are_upright_and_eight_bit_colour(tmp_path):
    save_photo(tmp_path / "turned.JPG", np.rot90(PICTURE), orientation=6)
    assert difference(read_photo(tmp_path / "turned.JPG"), PICTURE) < 3
    assert read_photo(tmp_path / "turned.JPG", upright=False).shape == (160, 120, 3)
    grey = PICTURE[..., :1]
    for pixels, expected in [
        (PICTURE.astype(np.uint16) * 257, PICTURE),
        (grey, grey),
        (grey.astype(np.uint16) * 257, grey),
        (np.dstack([PICTURE, grey * 0 + 255]), PICTURE),
    ]:
        for suffix in (".png", ".tiff"):
            (tmp_path / f"é{suffix}").write_bytes(cv2.imencode(suffix, pixels)[1].tobytes())
            image = read_photo(tmp_path / f"é{suffix}")
            assert (image.shape, image.dtype) == (PICTURE.shape, np.uint8)
            assert difference(image, expected) < 0.01


def save_heic(path, image, taken=None, orientation=1):
    """As a phone does: the sensor's pixels, with the turn both in EXIF and in HEIC's own form."""
    heif, exif = pytest.importorskip("pillow_heif"), pytest.importorskip("PIL.Image").Exif()
    exif[0x0112] = orientation
    if taken:
        exif[0x8769] = {0x9003: taken}
    with path.open("wb") as file:
        pixels = np.ascontiguousarray(image).tobytes()
        mode = "BGR" if image.ndim == 3 else "L"
        options = {"exif": exif.tobytes(), "quality": 90, "enc_params": {"preset": "ultrafast"}}
        heif.encode(mode, image.shape[1::-1], pixels, file, **options)


def test_heic_photos_are_upright_and_timed_whatever_their_suffix(tmp_path):
    save_heic(tmp_path / "1.HEIC", np.rot90(numbered(1)), "2027:01:01 00:00:09", orientation=6)
    save_heic(tmp_path / "2.JPG", numbered(2), "2027:01:01 00:00:02")
    save_heic(tmp_path / "3.heif", numbered(3)[..., 1], "2027:01:01 00:01:02")
    frames = list(open_recording(tmp_path).frames())
    assert [(frame.t, number(frame.image)) for frame in frames] == [(0, 2), (7, 1), (60, 3)]
    assert difference(frames[1].image, numbered(1)) < 9 and frames[2].image.shape == PICTURE.shape
    whole = (tmp_path / "2.JPG").read_bytes()
    for length in (30, 200, len(whole) // 2):
        (tmp_path / "2.JPG").write_bytes(whole[:length])
        with pytest.raises(HereaboutsError, match="cut off"):
            read_photo(tmp_path / "2.JPG")


def test_a_device_says_what_heic_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "IMG_1.JPG").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    with pytest.raises(HereaboutsError, match=r"IMG_1.*'laptop' extra.*as JPEG"):
        open_recording(tmp_path)


def test_a_cut_off_photo_is_refused(tmp_path):
    content = cv2.imencode(".jpg", PICTURE)[1].tobytes()
    (tmp_path / "a.jpg").write_bytes(content[: len(content) // 2])
    with pytest.raises(HereaboutsError, match="cut off"):
        read_photo(tmp_path / "a.jpg")


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    for stray in (".DS_Store", "._1.jpg", "Thumbs.db", "notes.txt"):
        (tmp_path / stray).write_bytes(b"\0\5\26\7")
    with pytest.raises(HereaboutsError, match="no videos or photos"):
        open_recording(tmp_path)
    for index in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"{index}.PNG"), numbered(index))
    frames = open_recording(tmp_path).frames(10)
    assert [(frame.t, number(frame.image)) for frame in frames] == [(0, 1), (1, 2), (2, 10)]


def test_photos_are_timed_by_exif(tmp_path):
    times = ["2027:01:01 00:00:03", "2026:12:31 23:59:58", "2027:01:01 00:00:03"]
    for index, taken in enumerate(times):
        save_photo(tmp_path / f"{index}.jpg", numbered(index), taken)
    frames = open_recording(tmp_path).frames()
    assert [(frame.t, number(frame.image)) for frame in frames] == [(0, 1), (5, 0), (5.5, 2)]


@given(
    st.lists(st.datetimes(datetime(1990, 1, 1)) | st.binary(max_size=30), min_size=1, max_size=5)
)
def test_any_dates_put_photos_in_order(tmp_path_factory, stamps):
    paths = [tmp_path_factory.getbasetemp() / f"dated-{index}.jpg" for index in range(len(stamps))]
    for path, stamp in zip(paths, stamps, strict=True):
        path.write_bytes(
            stamp if isinstance(stamp, bytes) else f"{stamp:%Y:%m:%d %H:%M:%S}\0".encode()
        )
    times, order = zip(*timed(paths), strict=True)
    assert times[0] == 0 and (np.diff(times) > 0).all()
    if all(isinstance(stamp, datetime) for stamp in stamps):
        paths = sorted(
            paths, key=dict(zip(paths, (s.replace(microsecond=0) for s in stamps), strict=True)).get
        )
    assert list(order) == paths


def test_a_frame_past_the_limit_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((1, MAX_SIDE_PX + 1), np.uint8))
    with pytest.raises(HereaboutsError, match="limit"):
        open_recording(tmp_path / "a.png")


def test_a_written_video_keeps_times_and_its_note(tmp_path):
    path = tmp_path / "piano 钢琴.v2.mp4"
    with writing_video(path, 10) as add:
        for index in (0, 1, 4, 5):
            add(Frame(7 + index / 10, numbered(index)))
    write_note(path, NOTE)
    recording = open_recording(path)
    assert [number(frame.image) for frame in recording.frames()] == [0, 1, 1, 1, 4, 5]
    assert recording.note == NOTE
    (tmp_path / "piano 钢琴.v2.camera.json").write_text("{}")
    with pytest.raises(HereaboutsError, match="not a camera note"):
        open_recording(path)


def test_a_folder_stands_for_its_one_video(encode, tmp_path):
    shutil.copy(encode("plain.mp4"), tmp_path / "a.mp4")
    assert open_recording(tmp_path).frame_count == 60
    shutil.copy(tmp_path / "a.mp4", tmp_path / "b.mp4")
    with pytest.raises(HereaboutsError, match=r"2 recordings.*a\.mp4"):
        open_recording(tmp_path)


def test_a_video_written_in_place_is_read_wherever_it_is_torn(tmp_path):
    path = tmp_path / "new/a.mp4"
    with pytest.raises(KeyboardInterrupt), writing_video(path, 4, in_place=True) as add:
        for index in range(14):
            add(Frame(index / 4, numbered(index)))
        on_disk = path.read_bytes()  # what a power cut would leave
        raise KeyboardInterrupt
    assert open_recording(path).frame_count == 14
    last, counts = on_disk.rindex(b"moof") - 4, []
    for length in [*range(last, last + 160, 3), *range(last + 160, len(on_disk), 999), None]:
        path.write_bytes(on_disk[:length])
        recording = open_recording(path)
        numbers = [number(frame.image) for frame in recording.frames()]
        assert numbers == list(range(recording.frame_count))
        assert recording.duration_s == pytest.approx(len(numbers) / 4)
        counts.append(len(numbers))
    assert counts == sorted(counts) and (counts[0], counts[-1]) == (8, 12)


def test_writing_in_place_changes_nothing_until_a_frame_comes_and_loses_nothing(tmp_path):
    (tmp_path / "a.mp4").write_text("mine")
    for name in ("a.mp4", "new/b.mp4"):
        with pytest.raises(HereaboutsError, match="no frame came"):  # noqa: SIM117
            with writing_video(tmp_path / name, 4, in_place=True):
                pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    with writing_video(tmp_path / "a.mp4", 4, in_place=True) as add:
        add(Frame(0, numbered(0)))
    assert (tmp_path / "a.previous.mp4").read_text() == "mine"
    assert open_recording(tmp_path / "a.mp4").frame_count == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
@pytest.mark.parametrize("in_place", [False, True])
def test_a_full_disk_is_named_and_only_a_video_in_place_is_kept(tmp_path, in_place):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(HereaboutsError, match=r"a\.mp4: cannot be written"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
        try:
            with writing_video(tmp_path / "a.mp4", 4, in_place) as add:
                for index in range(400):
                    add(Frame(index / 4, numbered(index)))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    kept = [open_recording(path).frame_count for path in tmp_path.iterdir()]
    assert len(kept) == in_place and all(count > 4 for count in kept)
