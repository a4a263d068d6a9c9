import pytest
from sites import Camera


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
