"""Compares the filters and crops of a card's `input` with Pillow's and OpenCV's."""

import json

import cv2
import numpy as np
import pytest
from folder_support import assert_input, attributes, echo, run_step, texture
from PIL import Image

FILTERS = {
    "nearest": Image.NEAREST,
    "bilinear": Image.BILINEAR,
    "bicubic": Image.BICUBIC,
    "lanczos": Image.LANCZOS,
}
# A value halfway between two levels may round either way.
ROUNDING = 1.01


def card(ocellus, model=None, **input):
    settings = {"color": "RGB", "scale": 1} | {key.replace("_", "-"): value for key, value in input.items()}
    file = ocellus.write("m.onnx", model or echo())
    return ocellus.write(
        "card.yaml", json.dumps({"model": file, "input": settings, "decoder": {"type": "regression"}})
    )


def check(ocellus, model, picture, expected, **more):
    [line] = run_step(ocellus, "classify", model, picture, **more)
    assert_input(line, np.asarray(expected).transpose(2, 0, 1), ROUNDING)


@pytest.mark.parametrize("size", [(97, 61), (11, 43)])
@pytest.mark.parametrize("name", FILTERS)
def test_antialiased_filters_are_pillows(ocellus, name, size):
    model = card(ocellus, resize="stretch", width=20, height=18, interpolation=name, antialias=True)
    check(ocellus, model, texture(*size), texture(*size).resize((20, 18), FILTERS[name]))


def test_antialiasing_rounds_where_pillow_does(ocellus):
    model = card(ocellus, resize="stretch", width=20, height=18, interpolation="bicubic", antialias=True)
    values = [each["value"] for each in attributes(run_step(ocellus, "classify", model, texture(97, 61))[0])]
    expected = np.transpose(texture(97, 61).resize((20, 18), Image.BICUBIC), (2, 0, 1))
    assert (values[4:] == expected.ravel()).mean() > 0.995


@pytest.mark.parametrize("size", [(97, 61), (11, 43)])
def test_plain_bicubic_is_opencvs(ocellus, size):
    model = card(ocellus, resize="stretch", width=20, height=18, interpolation="bicubic")
    check(
        ocellus,
        model,
        texture(*size),
        cv2.resize(np.asarray(texture(*size)), (20, 18), interpolation=cv2.INTER_CUBIC),
    )


@pytest.mark.parametrize(
    ("input", "resized", "corner"),
    [
        # 20 / 0.85 is 23.5, and 23 * 97 / 61 is 36.6. torchvision rounds 1.5 to even, and transformers down.
        ({"resize": "crop", "crop_fraction": 0.85}, (36, 23), (8, 2)),
        ({"resize": "crop", "shortest_edge": 23}, (36, 23), (8, 1)),
        ({"resize": "stretch", "crop_fraction": 0.8}, (25, 25), (2, 2)),
        ({"resize": "letterbox", "crop_fraction": 0.8}, (25, 16), (2, -2)),
        ({"resize": "crop", "shortest_edge": 16}, (25, 16), (2, -2)),
    ],
)
def test_the_crop_follows_the_resizing(ocellus, input, resized, corner):
    model = card(ocellus, width=20, height=20, interpolation="bicubic", antialias=True, **input)
    expected = texture(97, 61).resize(resized, Image.BICUBIC).crop((*corner, corner[0] + 20, corner[1] + 20))
    check(ocellus, model, texture(97, 61), expected)


def test_a_gpu_gets_the_same_input(ocellus, gpu):
    ocellus.environment |= gpu
    if "GPU" not in ocellus("devices").stdout:
        pytest.skip("there is no OpenCL device")
    model = card(ocellus, resize="crop", width=20, height=20, shortest_edge=23, antialias=True)
    expected = texture(97, 61).resize((36, 23), Image.BILINEAR).crop((8, 1, 28, 21))
    check(ocellus, model, texture(97, 61), expected, device="GPU")


@pytest.mark.parametrize(
    ("size", "resized"), [((97, 61), (31, 20)), ((61, 97), (20, 31)), ((150, 41), (40, 11))]
)
def test_a_free_size_follows_the_shortest_edge_up_to_the_longest(ocellus, size, resized):
    model = card(ocellus, resize="stretch", shortest_edge=20, max_side=40, antialias=True)
    check(ocellus, model, texture(*size), texture(*size).resize(resized, Image.BILINEAR))


@pytest.mark.parametrize(
    ("size", "resized", "padding"),
    [((97, 41), (32, 14), ((1, 1), (0, 0))), ((5, 16), (10, 32), ((0, 0), (3, 3)))],
)
def test_trimmed_padding_is_less_than_one_multiple(ocellus, size, resized, padding):
    model = card(ocellus, resize="letterbox", pad=114, width=32, height=32, multiple=8, trim_padding=True)
    expected = np.pad(
        cv2.resize(np.asarray(texture(*size)), resized), (*padding, (0, 0)), constant_values=114
    )
    check(ocellus, model, texture(*size), expected)


@pytest.mark.parametrize(
    ("input", "words"),
    [
        ({"crop_fraction": 0.9}, "needs input.width and input.height"),
        ({"width": 8, "height": 8, "crop_fraction": 0}, "from 0.1 to 2"),
        ({"width": 8, "height": 8, "crop_fraction": 0.9, "shortest_edge": 9}, "either"),
        ({"shortest_edge": 9}, "with a width and a height"),
        ({"interpolation": "bicubik"}, "bicubic"),
    ],
)
def test_a_wrong_crop_or_filter_is_reported(ocellus, input, words):
    problems = json.loads(ocellus("inspect", card(ocellus, resize="crop", **input), "--json").stdout)[
        "problems"
    ]
    assert words in problems[0]
