import pytest

from hereabouts.device.settings import Settings
from hereabouts.models.bundle import read_bundle
from hereabouts.models.places.home import memories_of, with_places
from tests.device.conftest import alone, own_state  # noqa: F401
from tests.places.conftest import rooms  # noqa: F401
from tests.teaching.wearer import places_only


@pytest.fixture(scope="session")
def enrolled(demo):
    """The demo's three rooms."""
    return places_only(read_bundle(demo / "home.zip"))


@pytest.fixture(scope="session")
def empty(enrolled):
    return with_places(enrolled, [])


@pytest.fixture(scope="session")
def memories(enrolled):
    return memories_of(enrolled)


@pytest.fixture
def settings(tmp_path):
    return Settings(name="anna", source=0, state_dir=tmp_path / "state")
