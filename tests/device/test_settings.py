import logging
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hereabouts.device.loop import watch
from hereabouts.device.settings import Settings, checked, load_settings, source_of
from hereabouts.models.errors import HereaboutsError

ROOT = Path(__file__).parents[2]
CLEAN = 'name = "Zoë"\nbundle = "home.zip"\nfps = 7.5\nprivate_places = ["bad", "浴室"]\n'


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "# Zoë's\n\n" + CLEAN.replace(" = ", "\t=\t").replace("\n", "  # note\n\n  ").strip(),
        CLEAN.replace("fps", "FPS").replace("private_places", "Private-Places"),
        CLEAN.replace('"', "'").replace("7.5", '"7.5"'),
    ],
)
def test_files_as_editors_save_them_read_alike(tmp_path, text, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "a.toml").write_bytes(text.encode())
    assert load_settings(tmp_path / "a.toml", threads=2, name=None) == Settings(
        name="Zoë", bundle=tmp_path / "home.zip", fps=7.5, private_places=("bad", "浴室"), threads=2
    )
    assert str(tmp_path / "a.toml") in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("name = “anna”".encode(), "line 1.*straight quotes"),
        (b"\nfps = 7,5", "line 2.*point in decimals"),
        (b'bundle = "C:\\Users\\anna\\home.zip"', "Windows paths"),
        (b'privat_places = ["bath"]', "Did you mean `private_places`"),
        (b'[mqtt]\nhost = "h"', "no section"),
        (b"fps = 1\nFPS = 2", "once"),
        (b"fps = 0", "`fps`"),
        (b"fps = nan", "`fps`"),
        (b"rotation_deg = 45", "`rotation_deg`.*90, 180"),
        (b'private_places = "bath"', "`private_places`.*a list"),
        (b"bundle = 3", "`bundle`"),
        (b"source = [0]", "`source`"),
    ],
)
def test_mistakes_are_named(tmp_path, content, cause):
    if content:
        (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(HereaboutsError, match=rf"a\.toml.*{cause}"):
        load_settings(tmp_path / "a.toml")


@given(
    st.sampled_from(Settings.__struct_fields__),
    st.sampled_from(["-1", "1e999", "true", "[]", "[1, 'a']", "2027-01-01", "''", "'~x'", "{}"])
    | st.text(st.characters(exclude_categories=["Cs"])),
)
def test_any_value_is_taken_or_refused_by_name(tmp_path_factory, key, value):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_bytes(f"{key} = {value}".encode())
    try:
        assert load_settings(path).fps > 0
    except HereaboutsError as error:
        assert "any.toml" in str(error)


def test_only_a_file_source_is_relative_to_the_settings(tmp_path):
    for written, source in [("0", 0), ("'jetson'", "jetson"), ("'a.mp4'", tmp_path / "a.mp4")]:
        (tmp_path / "a.toml").write_text(f"source = {written}")
        assert source_of(load_settings(tmp_path / "a.toml")) == str(source)


def test_settings_made_in_python_follow_the_same_rules():
    loose = Settings(bundle="home.zip", source=Path("a.mp4"), private_places=["bath"])
    assert checked(loose) == Settings(
        bundle=Path("home.zip"), source="a.mp4", private_places=("bath",)
    )
    for key, value in [
        ("fps", 0),
        ("fps", float("nan")),
        ("rotation_deg", -90),
        ("private_places", "bath"),
    ]:
        with pytest.raises(HereaboutsError, match=key):
            next(watch(Settings(bundle="home.zip", **{key: value})))


def test_every_line_of_the_template_is_valid_and_every_key_documented(tmp_path):
    text = (ROOT / "deploy" / "hereabouts.toml").read_text("utf-8")
    (tmp_path / "a.toml").write_text(re.sub(r"(?m)^#(?=\w)", "", text), "utf-8")
    assert load_settings(tmp_path / "a.toml").mqtt_password_file == tmp_path / "mqtt-password"
    manual = (ROOT / "docs" / "running.md").read_text("utf-8")
    assert [key for key in Settings.__struct_fields__ if f"`{key}`" not in manual] == []
