import sys

import pytest

from hereabouts.models.backends import cores, open_backend
from hereabouts.models.errors import HereaboutsError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="an abort is no signal there")


@pytest.fixture
def board(monkeypatch, tmp_path):
    def board(online, runtime):
        (tmp_path / "online").write_text(f"{online}\n")
        (tmp_path / "present").write_text("0-5\n")
        (tmp_path / "onnxruntime.py").write_text(runtime)
        monkeypatch.setattr(cores, "CPUS", tmp_path)
        monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
        monkeypatch.syspath_prepend(tmp_path)

    return board


def test_a_runtime_that_would_crash_is_refused_with_the_fix(board):
    board("0-3", "import os, sys\nif 'pytest' not in sys.modules: os.kill(os.getpid(), 9)")
    with pytest.raises(HereaboutsError, match=r"cores 0-3 of 0-5 .* nvpmodel"):
        open_backend("onnx", b"")


@pytest.mark.parametrize(("online", "tried"), [("0-3", True), ("0-5", False)])
def test_a_sound_runtime_passes_and_is_tried_only_with_a_core_off(board, tmp_path, online, tried):
    board(online, "open(__file__ + '.tried', 'w').close()")
    cores.check_onnx_runtime_loads()
    assert (tmp_path / "onnxruntime.py.tried").exists() == tried
