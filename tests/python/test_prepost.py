"""PrePostProcessor, and the precisions and layout guesses of `ocellus convert` and `bench`."""

import numpy as np
import pytest
from python_support import CORE, assert_outputs, counting, identity, inputs, raises_error

import ocellus as oc
from ocellus import ops


def test_inputs_are_set_up_in_any_order_and_converted_back():
    x = inputs([2, 2], [2, 2], element_type="i32")
    processor = oc.PrePostProcessor(oc.Model(x, x))
    processor.input(1).preprocess().convert_element_type("f32").mean(1).scale(2)
    processor.input(0).preprocess().convert_element_type(np.float32).mean(1).custom(ops.abs)
    model = processor.build()
    assert_outputs(model, [[[0, 1], [2, -2]], [[1, 3], [5, 7]]], [[[1, 0], [1, 3]], [[0, 1], [2, 3]]])
    assert [port.element_type for port in model.outputs] == ["i32", "i32"]
    with raises_error("2 inputs"):
        processor.input()


def test_steps_run_in_order_with_a_value_for_each_channel():
    processor = oc.PrePostProcessor(identity([2, 2]))
    processor.input().model().set_layout("CW")
    processor.input("x").preprocess().scale([2, 4]).mean(np.array([1, 2]))
    assert_outputs(processor.build(), [[[2, 4], [8, 16]]], [[[0, 1], [0, 2]]])


def test_an_output_has_a_model_side_steps_and_a_tensor_side():
    processor = oc.PrePostProcessor(identity([2, 3]))
    processor.output(0).model().set_layout("HW")
    processor.output().postprocess().custom(lambda port: port * 2)
    processor.output().tensor().set_element_type("i32").set_layout("WH")
    model = processor.build()
    assert (model.output().element_type, model.output().layout) == ("i32", "WH")
    assert_outputs(model, counting(2, 3), [[[0, 6], [2, 8], [4, 10]]])


@pytest.mark.parametrize("kind", [np.asarray, oc.Tensor])
def test_the_tensor_comes_from_a_sample_and_a_custom_step_may_change_its_shape(kind):
    def centre(port):
        assert port.element_type == "f32"
        return ops.slice(port, [1, 1, 1], [2, 2, 2])

    sample = kind(counting(3, 3, 3).astype(np.int32))
    processor = oc.PrePostProcessor(identity([1, 1, 1]))
    processor.input().tensor().set_from(sample)
    processor.input().preprocess().convert_element_type().custom(centre)
    model = processor.build()
    assert (model.input().element_type, model.input().shape) == ("i32", [3, 3, 3])
    assert_outputs(model, sample, [[[[13]]]])


def test_what_a_custom_step_raises_reaches_the_caller():
    def fail(port):
        raise ZeroDivisionError("mine")

    for step, kind, word in [(fail, ZeroDivisionError, "mine"), (lambda port: None, TypeError, "None")]:
        processor = oc.PrePostProcessor(identity([1]))
        processor.input().preprocess().custom(step)
        with raises_error(word, kind=kind):
            processor.build()


def test_layouts_change_on_both_sides():
    processor = oc.PrePostProcessor(identity([1, 1, 3, 3]))
    processor.input().tensor().set_layout("NCWH")
    processor.input().preprocess().mean(1).convert_layout("NCHW").reverse_channels()
    processor.output().postprocess().permute_axes([0, 1, 2, 3])
    assert_outputs(processor.build(), counting(1, 1, 3, 3, start=1), [[[[[0, 3, 6], [1, 4, 7], [2, 5, 8]]]]])


def test_a_memory_type_is_stored_in_the_input_runtime_info():
    processor = oc.PrePostProcessor(identity([1]))
    processor.input().tensor().set_memory_type("GPU_SURFACE")
    assert processor.build().input().runtime_info == {"memory_type": "GPU_SURFACE"}


@pytest.mark.parametrize(
    ("mode", "given", "expected"),
    [
        ("linear", [0, 8], [0, 2, 6, 8]),
        ("nearest", [0, 8], [0, 0, 8, 8]),
        # Keys' kernel with -0.75 weighs a neighbour at 1.25 with -27/256, and one at 0.75 with 67/256.
        ("cubic", [0, 256], [-27, 58, 198, 283]),
        ("area", [0, 3, 6, 9, 12, 15], [1, 5, 10, 14]),
    ],
)
def test_an_image_of_any_size_is_resized_to_the_model_size(mode, given, expected):
    processor = oc.PrePostProcessor(identity([1, 1, 1, 4]))
    processor.input().tensor().set_layout("NCHW").set_spatial_dynamic_shape()
    processor.input().preprocess().resize(mode)
    processor.input().model().set_layout("NCHW")
    model = processor.build()
    assert model.input().shape == [1, 1, -1, -1]
    np.testing.assert_allclose(CORE.compile_model(model)([[[[given]]]])[0].ravel(), expected, atol=1e-4)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric", "wrap"])
def test_crops_and_pads_as_numpy_does(mode):
    processor = oc.PrePostProcessor(identity([5]))
    processor.input().tensor().set_shape([5])
    processor.input().preprocess().crop([1], [-1]).pad([2], [0], mode=mode)
    assert_outputs(processor.build(), counting(5), [np.pad([1, 2, 3], (2, 0), mode)])


@pytest.mark.parametrize(
    ("matrix", "levels", "red"),
    [
        ("bt601", "limited", (81, 90, 240)),
        ("bt709", "limited", (63, 102, 240)),
        ("bt601", "full", (76, 85, 255)),
    ],
)
def test_colours_are_converted(matrix, levels, red):
    processor = oc.PrePostProcessor(identity([1, 2, 2, 3]))
    processor.input().tensor().set_element_type("u8").set_color_format("nv12_two_planes", matrix, levels)
    processor.input().preprocess().convert_color("bgr")
    processor.input().model().set_layout("NHWC")
    planes = {"x/y": np.full((1, 2, 2, 1), red[0]), "x/uv": [[[red[1:]]]]}
    np.testing.assert_allclose(CORE.compile_model(processor.build())(planes)[0][0, 0, 0], [0, 0, 255], atol=1)


def test_the_builder_prints_before_it_is_built():
    processor = oc.PrePostProcessor(identity([1, 3, 224, 224]))
    processor.input().tensor().set_element_type("u8").set_layout("NHWC").set_spatial_dynamic_shape()
    steps = processor.input().preprocess().convert_element_type("f32").reverse_channels()
    steps.mean([1, 2, 3]).scale([4, 5, 6]).resize("linear")
    processor.input().model().set_layout("NCHW")
    assert [line.split(" -> ")[0].strip() for line in str(processor).splitlines()[3:]] == [
        "pre-processing steps (5):",
        "convert type (f32)",
        "reverse channels",
        "mean (1,2,3)",
        "scale (4,5,6)",
        "resize to the model's size (linear)",
        "implicit pre-processing steps (1):",
        "convert layout (NCHW)",
    ]


def passthrough_model(**shapes):
    """A model that copies each input x to an output named x'."""
    parameters = [ops.parameter(shape, name=name) for name, shape in shapes.items()]
    outputs = [x + 0 for x in parameters]
    for name, output in zip(shapes, outputs, strict=True):
        output.names = {f"{name}'"}
    return oc.Model(outputs, parameters)


@pytest.fixture
def convert(ocellus):
    """Runs `ocellus convert`. Returns the converted model (None if `status` is not 0) and stderr."""

    def call(model, options, status=0):
        oc.save_model(model, ocellus.folder / "in.xml")
        done = ocellus("convert", "in.xml", "out.xml", *options.split(), status=status)
        return None if status else CORE.read_model(ocellus.folder / "out.xml"), done.stderr

    return call


@pytest.mark.parametrize(
    ("options", "types"),
    [
        ("--input-precision f16 --output-precision i32", "f16 f16 f16 i32 i32 i32"),
        (
            "--input-precision f16 --output-precision i32 --precision mask=i8 --precision image'=f64",
            "f16 i8 f16 f64 i32 i32",
        ),
        ("--precision mask=f16", "u8 f16 f32 f32 f32 f32"),
    ],
)
def test_precisions(convert, options, types):
    model = passthrough_model(image=[1, 3, 8, 8], mask=[1, 3, 8, 8], info=[1, 3])
    model.output(2).names |= {"mask"}
    converted, _ = convert(model, options)
    assert [port.element_type for port in converted.inputs + converted.outputs] == types.split()


def test_a_precision_for_an_unknown_name_is_rejected(ocellus, convert):
    _, stderr = convert(passthrough_model(x=[1]), "--precision depth=u8", status=2)
    for message in (stderr, ocellus("bench", "in.xml", "--precision", "depth=u8", status=2).stderr):
        assert "'depth', but the model has no input or output" in message


def test_a_known_layout_is_set_on_the_model_side(convert):
    converted, _ = convert(
        passthrough_model(x=[3, 8, 9]), "--layout CHW --tensor-layout HWC --precision x=u8"
    )
    assert (converted.input().layout, converted.input().shape) == ("HWC", [8, 9, 3])


@pytest.mark.parametrize(
    ("shape", "layout", "options", "expected"),
    [
        ([1, 3, 3, 3], "NHCW", "", lambda x: x[:, :, ::-1]),
        ([1, 3, 3, 3], "", "--layout alias=NCHW", lambda x: x[:, ::-1]),
        (
            [1, 3, 3, 3],
            "",
            "--layout x=NCHW --tensor-layout alias=NHWC",
            lambda x: x[..., ::-1].transpose(0, 3, 1, 2),
        ),
        ([1, 2, 4, 3], "", "", lambda x: x[..., ::-1]),
    ],
    ids=["parameter", "user", "target before source", "guess"],
)
def test_reverse_channels_uses_the_declared_given_or_guessed_layout(
    convert, shape, layout, options, expected
):
    model = passthrough_model(x=shape)
    model.input().names |= {"alias"}
    model.input().layout = layout
    converted, stderr = convert(model, f"--reverse-channels {options}")
    assert stderr == ""
    assert_outputs(converted, counting(*shape), [expected(counting(*shape))])


def test_reverse_channels_applies_only_to_rank_four_with_three_channels(convert):
    model = passthrough_model(
        image=[1, 3, 2, 2], flat=[1, 3], named=[-1, -1, 2, 2], free=[-1, -1, 2, 2], cube=[3] * 4
    )
    converted, stderr = convert(model, "--reverse-channels --layout named=NCHW --layout free=N?HW")
    assert "warning: 2 of the model's 5 inputs" in stderr
    assert "rank 4 with 3 channels" in stderr
    assert "Reversed: 'image' {1,3,2,2}, 'named' {?,?,2,2}." in stderr
    assert "'flat' {1,3}, 'free' {?,?,2,2}, 'cube' {3,3,3,3}" in stderr
    image, flat, cube = counting(1, 3, 2, 2), counting(1, 3), counting(3, 3, 3, 3)
    given = [image, flat, image, image, cube]
    assert_outputs(converted, given, [image[:, ::-1], flat, image[:, ::-1], image, cube])


@pytest.mark.parametrize(
    ("shape", "layout", "options", "mean"),
    [
        ([1, 3, 2, 2], "", "--mean 1,2,3", [[[1]], [[2]], [[3]]]),
        ([3, 3], "", "--mean 4", 4),
        ([3, 3], "CW", "--mean 1,2,3", [[1], [2], [3]]),
        ([3, 2], "", "--mean 1,2 --layout WC", [1, 2]),
    ],
    ids=["guess", "scalar", "parameter", "user"],
)
def test_a_mean_needs_a_guess_only_for_three_values_and_no_layout(convert, shape, layout, options, mean):
    model = passthrough_model(x=shape)
    model.input().layout = layout
    converted, _ = convert(model, f"{options} --scale 2")
    assert_outputs(converted, counting(*shape), [(counting(*shape) - mean) / 2])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--mean a=1,2,3 --scale a=1,2", ["'a'", "3 mean", "2 scale"]),
        ("--scale b=1,2,3,4", ["'b'", "4 values", "give its layout"]),
        ("--reverse-channels", ["2 inputs", "rank 4 with 3 channels", "'a' {1,3}", "'b' {1,4,8,8}"]),
    ],
)
def test_impossible_mean_scale_and_reverse_options_are_rejected(convert, options, words):
    _, stderr = convert(passthrough_model(a=[1, 3], b=[1, 4, 8, 8]), options, status=2)
    assert [word for word in words if word not in stderr] == []
