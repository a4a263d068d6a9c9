import functools

import pytest
from footage import Footage
from sites import Camera


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """A factory of videos, each of which is encoded once."""
    folder = tmp_path_factory.mktemp("footage")
    make = functools.cache(functools.partial(Footage, folder))
    return lambda encoding, width=96, frames=200: make(encoding, width, frames)


@pytest.fixture
def new_camera():
    """A factory of simulated cameras. The test starts them, and the fixture kills them afterwards."""
    made = []

    def make():
        made.append(Camera())
        return made[-1]

    yield make
    for camera in made:
        camera.kill()
