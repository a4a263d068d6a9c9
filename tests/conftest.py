"""Shared fixtures. The tests run the `ocellus` command as a subprocess, as its users do."""

import json
import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

# Abort on a GLib critical: it is a bug even if the process would continue and exit with 0.
os.environ["G_DEBUG"] = "fatal-criticals"


class Ocellus:
    """Runs the command in a folder of its own, with an empty model cache."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {**os.environ, "OCELLUS_OFFLINE": "1", "XDG_CACHE_HOME": str(folder / "cache")}
        # A sanitized command has the runtime linked in, which must not meet the one that Python preloads.
        if "libclang_rt.asan" in self.environment.get("LD_PRELOAD", ""):
            del self.environment["LD_PRELOAD"]

    def start(self, *arguments, env=None, **options):
        return subprocess.Popen(
            [os.environ["OCELLUS"], *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment, **(env or {})},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options},
        )

    def __call__(self, *arguments, status=0, env=None):
        with self.start(*arguments, env=env) as process:
            try:
                out, errors = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode == status, errors
        return subprocess.CompletedProcess(arguments, status, out, errors)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return name

    def lines(self, name):
        text = (self.folder / name).read_text()
        assert text == "" or text.endswith("\n")
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def frames(self, name):
        """Returns the frames of a video, decoded independently by OpenCV."""
        capture = cv2.VideoCapture(str(self.folder / name))
        assert capture.isOpened()
        frames = []
        while (result := capture.read())[0]:
            frames.append(result[1])
        return frames


@pytest.fixture(scope="session", autouse=True)
def state_home(tmp_path_factory):
    """Keeps the backlogs of the tests out of the user's own state folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("STATE_DIRECTORY", raising=False)
        yield


@pytest.fixture
def ocellus(tmp_path):
    return Ocellus(tmp_path)


@pytest.fixture
def data():
    if not os.environ.get("OCELLUS_TEST_DATA"):
        pytest.skip("OCELLUS_TEST_DATA is not set")
    return Path(os.environ["OCELLUS_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A folder with square.avi, .mkv and .mp4: 40 frames at 10 fps of a square that enters at the left."""
    folder = tmp_path_factory.mktemp("clips")
    background = np.random.default_rng(1).integers(60, 80, (120, 160, 3), np.uint8)
    for extension, codec in [("avi", "MJPG"), ("mkv", "MJPG"), ("mp4", "mp4v")]:
        video = cv2.VideoWriter(
            str(folder / f"square.{extension}"), cv2.VideoWriter.fourcc(*codec), 10, (160, 120)
        )
        for frame in range(40):
            image = background.copy()
            image[48:72, max(0, 4 * frame - 44) : max(0, 4 * frame - 20)] = 230
            video.write(image)
        video.release()
    return folder


@pytest.fixture(scope="session")
def gpu():
    """Environment variables that let PoCL act as a GPU. It compiles slowly, so the tests share its cache."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pocl/kcache"
    return {"OCELLUS_OPENCL_ANY": "1", "POCL_CACHE_DIR": str(cache)}
