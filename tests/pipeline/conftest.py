import pytest
from sites import Camera


@pytest.fixture
def new_camera():
    """Makes cameras, which are not yet started, and kills them afterwards."""
    made = []

    def make():
        made.append(Camera())
        return made[-1]

    yield make
    for camera in made:
        camera.kill()
