"""`ocellus verify`. The device WRONG gives outputs that are a tenth too small."""

import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from onnx import parser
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


def model_of_shade(ocellus, body):
    """Returns a card with no decoder. `body` computes y from the picture's shade of grey."""
    graph = f"""<ir_version: 8, opset_import: ["": 13]>
        g (float[1,3,4,4] x) => (float[1] y) {{
            shade = ReduceMean<axes=[1, 2, 3], keepdims=0>(x)
            {body}
        }}"""
    model = ocellus.write("shade.onnx", parser.parse_model(graph).SerializeToString())
    card = {"model": model, "input": {"color": "RGB", "resize": "stretch", "mean": 0, "scale": 1}}
    return ocellus.write("shade.yaml", json.dumps(card))


def test_one_step_of_a_quantised_output_is_rounding(ocellus, verify):
    body = """step = Constant<value=float {2}>() zero = Constant<value=uint8 {0}>()
        bytes = QuantizeLinear(shade, step, zero) rounded = DequantizeLinear(bytes, step, zero)
        sizes = Constant<value=int64[1] {1}>() y = Reshape(rounded, sizes)"""
    model = model_of_shade(ocellus, body)
    # WRONG gives 9 for 10, which is within the step of 2, and 180 for 200, which is 18 beyond it.
    for shade, error, difference in [(10, 0, 1), (200, 18 / 200, 20)]:
        report = json.loads(verify(model, "WRONG", grey_picture(ocellus, "a.png", shade), "--json").stdout)
        [output] = report["outputs"]
        assert (output["relative_error"], output["max_difference"]) == pytest.approx((error, difference))
        assert "identical" not in report["reason"]


def test_a_probability_is_judged_unless_it_is_below_what_the_type_resolves(ocellus, verify):
    model = model_of_shade(ocellus, "logit = Neg(shade) y = Sigmoid(logit)")
    # These give 4.5e-5 and 2.1e-9.
    small, negligible = grey_picture(ocellus, "a.png", 10), grey_picture(ocellus, "b.png", 20)
    assert "relative error is over" in verify(model, "WRONG", small, status=1).stdout
    assert "all zero, or nearly" in verify(model, "WRONG", negligible, status=3).stdout
    # A finer grid does not make it resolve more: 0.0025 is 25 of these steps, but less than 1/255.
    body = """step = Constant<value=float {0.0001}>() zero = Constant<value=uint8 {0}>() logit = Neg(shade)
        p = Sigmoid(logit) bytes = QuantizeLinear(p, step, zero) y = DequantizeLinear(bytes, step, zero)"""
    verify(model_of_shade(ocellus, body), "WRONG", grey_picture(ocellus, "c.png", 6), status=3)
    # An output of no known range may matter however small it is.
    model = model_of_shade(ocellus, "logit = Neg(shade) y = Exp(logit)")
    assert "relative error is over" in verify(model, "WRONG", negligible, status=1).stdout


def test_scores_that_are_nearly_zero_do_not_make_a_right_device_differ(verify, data):
    model = data / "models/yunet_s_640_qdq.onnx"
    verify(model, "REFERENCE", data / "clips/astronaut.png")
    verify(model, "REFERENCE", data / "clips/car-detection.mp4", "--frames", 4, status=3)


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
