import pytest
from hypothesis import settings

from benchmarks.data import DATA

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not DATA.is_dir():
        pytest.skip(f"no real data at {DATA}; set HEREABOUTS_DATA")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _own_state(tmp_path_factory):
    """Keep a developer's own pause out of the tests, and the tests' out of theirs."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEREABOUTS_STATE_DIR", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The folder of one run of the demo, with what it printed in said.txt. Read it only."""
    from hereabouts.demo.show import run_demo

    folder, said = tmp_path_factory.mktemp("demo"), []
    run_demo(folder, said.append)
    (folder / "said.txt").write_text("\n".join(said))
    return folder
