import io
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.device.sources import frame, headers
from hereabouts.device.sources.frame import Frame
from hereabouts.device.sources.notes import write_note
from hereabouts.device.sources.photos import read_photo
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
    assert "30 a second is assumed" in caplog.text


def test_a_rotation_tag_is_followed_as_ffmpeg_follows_it(encode):
    plain = encode("flat.mp4")
    tagged = plain.with_name("tagged.mp4")
    identity = bytes.fromhex("00010000" + "00" * 12 + "00010000")
    turned = bytes.fromhex("00000000 00010000 00000000 ffff0000 00000000")
    before, _, after = plain.read_bytes().rpartition(identity)  # the track's matrix
    tagged.write_bytes(before + turned + after)
    recording = open_recording(tagged)
    expected = read_photo(encode("first.png", "-frames:v 1", ["-i", tagged]))
    assert recording.size == SIZE[::-1]
    assert difference(next(recording.frames()).image, expected) < 3


@pytest.mark.optin  # OpenCV spends seconds on its colour table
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


def test_a_trim_hides_frames_and_is_no_cut(encode):
    path = encode("trimmed.mp4", "-c copy", ["-ss", "1", "-i", encode("whole.mp4")])
    recording = open_recording(path)
    assert recording.duration_s == pytest.approx(1, abs=0.04)
    assert number(next(recording.frames()).image) == 30


def test_joined_files_keep_time_running_forward(encode, tmp_path):
    (tmp_path / "joined.ts").write_bytes(encode("part.ts").read_bytes() * 2)
    times = [frame.t for frame in open_recording(tmp_path / "joined.ts").frames()]
    assert np.diff(times).min() > 0 and times[-1] == pytest.approx(4, abs=0.15)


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


@given(
    st.sampled_from([b"", b"RIFF", b"\x1a\x45\xdf\xa3\x18\x53\x80\x67", b"\0\0\0\x01\x67"])
    | st.sampled_from([b"\0\0\0\x30moov\0\0\0\x28mvhd", b"\0\0\0\x01mdat"]),
    st.binary(max_size=80),
)
def test_any_header_gives_a_sane_answer(start, rest):
    file = io.BytesIO(start + rest)
    assert headers.declared_bytes(file) >= 0
    assert (headers.edited_duration_s(file) or 1) > 0
    assert 0.01 <= (headers.h264_fps(file) or 1) <= 1000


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
        exif.get_ifd(0x8769)[0x9003] = taken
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


def test_a_cut_off_photo_is_refused(tmp_path):
    content = cv2.imencode(".jpg", PICTURE)[1].tobytes()
    (tmp_path / "a.jpg").write_bytes(content[: len(content) // 2])
    with pytest.raises(HereaboutsError, match="cut off"):
        read_photo(tmp_path / "a.jpg")


def test_a_folder_is_read_in_natural_order_without_its_clutter(tmp_path):
    for stray in (".DS_Store", "._1.jpg", "Thumbs.db", "notes.txt"):
        (tmp_path / stray).write_bytes(b"\0\5\26\7")
    with pytest.raises(HereaboutsError, match="no photos"):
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


def test_a_frame_past_the_limit_is_refused(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.zeros((1, frame.MAX_SIDE_PX + 1), np.uint8))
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
