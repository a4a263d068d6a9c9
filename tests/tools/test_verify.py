"""`ocellus verify`. The device WRONG gives outputs that are a tenth too small."""

import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from scripted_detector import grey_picture, scripted_detector

CAT = (0, 0.9, 0, 0, 100, 100)


@pytest.fixture
def verify(ocellus):
    library = Path(os.environ["OCELLUS"]).parent / "benchmark/libpaced-device.so"
    for name in ["wrong", "0ms1"]:
        shutil.copy(library, ocellus.folder / f"libocellus-device-{name}.so")

    def run(model, device, *arguments, status=0):
        env = {"OCELLUS_DEVICE_PATH": str(ocellus.folder)}
        return ocellus("verify", model, "--device", device, "--data", *arguments, status=status, env=env)

    return run


def test_a_wrong_device_is_caught_and_a_right_one_is_not(ocellus, verify):
    model = scripted_detector(ocellus, [[], [CAT]])
    frames = [grey_picture(ocellus, "empty.png", 0), grey_picture(ocellus, "cat.png", 1)]
    assert "REFERENCE in f32 agrees" in verify(model, "REFERENCE", *frames).stdout
    assert "CPU in f16 agrees" in verify(model, "CPU", *frames, "--precision", "f16").stdout
    assert "WRONG in f16 differs" in verify(model, "WRONG", *frames, "--precision", "f16", status=1).stdout

    report = json.loads(verify(model, "WRONG", *frames, "--json", status=1).stdout)
    assert (report["verdict"], report["frames"]) == ("differs", 2)
    assert report["outputs"] == [
        {"name": "rows", "relative_error": pytest.approx(0.1), "max_difference": pytest.approx(0.09)}
    ]
    # The box keeps 0.81 of its area, and the confidence falls by 0.09.
    assert report["results"] == {
        **{"reference": 1, "device": 1, "missing": 0, "extra": 0},
        **{"agreement": pytest.approx(0.81 - 0.09, abs=1e-4), "worst_frame": "cat.png"},
    }


def test_each_member_of_a_list_is_checked(ocellus, verify):
    model = scripted_detector(ocellus, [[], [CAT]])
    cat = grey_picture(ocellus, "cat.png", 1)
    text = verify(model, "AUTO:WRONG,CPU", cat, status=1).stdout
    assert "WRONG in f32 differs" in text
    assert "CPU in f32 agrees" in text
    report = json.loads(verify(model, "MULTI:CPU,WRONG", cat, "--json", status=1).stdout)
    assert (report["device"], report["verdict"]) == ("WRONG", "differs")
    assert [member["verdict"] for member in report["members"]] == ["agrees", "differs"]
    assert "CPU in f32 agrees" in verify(model, "AUTO", cat).stdout


def test_finding_nothing_is_not_agreement(ocellus, verify):
    model = scripted_detector(ocellus, [[(0, 0.2, 0, 0, 9, 9)], [CAT]])
    picture = grey_picture(ocellus, "empty.png", 0)
    assert "finds nothing" in verify(model, "REFERENCE", picture, status=3).stdout
    report = json.loads(verify(model, "REFERENCE", picture, "--json", status=3).stdout)
    assert (report["verdict"], report["results"]["agreement"]) == ("inconclusive", None)
    assert "relative error is over" in verify(model, "WRONG", picture, status=1).stdout


def test_frames_are_spread_over_a_video(ocellus, verify):
    video = cv2.VideoWriter(str(ocellus.folder / "a.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (32, 32))
    for frame in range(64):
        video.write(np.full((32, 32, 3), 4 * frame, np.uint8))
    video.release()
    model = scripted_detector(ocellus, [[CAT] if shade > 180 else [] for shade in range(256)])
    report = json.loads(verify(model, "REFERENCE", "a.avi", "--frames", 8, "--json").stdout)
    assert (report["frames"], report["results"]["reference"]) == (8, 2)


def test_state_is_kept_from_frame_to_frame(verify, clips):
    report = json.loads(verify("motion", "REFERENCE", clips / "square.avi", "--frames", 10, "--json").stdout)
    assert report["results"]["reference"] >= 5


def test_a_device_that_is_missing_or_fails_is_an_error(ocellus, verify):
    model = scripted_detector(ocellus, [[CAT]])
    frames = [grey_picture(ocellus, name, 0) for name in ("a.png", "b.png")]
    assert "NONE" in verify(model, "NONE", *frames, status=2).stderr
    assert "simulated device failure" in verify(model, "0MS1", *frames, status=1).stderr
