"""Tests `ocellus convert` by running its output in OpenVINO."""

import os
import subprocess

import numpy as np
import onnx
import pytest
from ir_layers import weights
from ir_support import CORE, convert, openvino
from onnx import parser
from onnx_support import assert_close, data_file, session
from test_onnx_node_cases import CORRECTED_SINCE, DEBIAN_CASES

IMAGE = weights(1, 3, 6, 8, low=0, high=256).round()


@pytest.fixture
def model(tmp_path):
    built = parser.parse_model("""<ir_version: 8, opset_import: ["": 17]>
        net (float[1, 3, 6, 8] image, float[1, 1] gain) => (float[1, 64, 6, 8] features) {
            sums = Conv(image, w)
            features = Mul(sums, gain)
        }""")
    built.graph.initializer.append(onnx.numpy_helper.from_array(weights(64, 3, 1, 1), "w"))
    onnx.save(built, tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


def expected_for(model, image):
    return session(model).run(None, {"image": image.astype(np.float32), "gain": np.ones((1, 1), np.float32)})


def run_converted(model, image, *options):
    return openvino(convert(model, model.with_suffix(".xml"), *options), [image, np.ones((1, 1), np.float32)])


def command(*arguments):
    return subprocess.run([os.environ["OCELLUS"], *arguments], capture_output=True, text=True, check=False)


def test_adds_channel_reversal_mean_scale_and_layout_to_the_graph(model):
    expected = expected_for(model, (IMAGE[:, ::-1] - np.reshape([10, 20, 30], (3, 1, 1))) / 58.5)
    options = ["--mean", "image=10,20,30", "--scale", "image=58.5", "--reverse-channels"]
    assert_close(run_converted(model, IMAGE, *options), expected)
    options += ["--layout", "image=NCHW", "--tensor-layout", "image=NHWC", "--precision", "image=u8"]
    assert_close(run_converted(model, IMAGE.transpose(0, 2, 3, 1).astype(np.uint8), *options), expected)


def test_compression_halves_the_weights(model):
    run_converted(model, IMAGE)
    before = model.with_suffix(".bin").stat().st_size
    assert_close(run_converted(model, IMAGE / 255, "--compress-to-f16"), expected_for(model, IMAGE / 255))
    assert model.with_suffix(".bin").stat().st_size == before / 2


@pytest.mark.parametrize(
    ("options", "ports"),
    [
        ([], "f32[1,3,6,8] f32[1,1] f32[1,64,6,8]"),
        (["--shape", "image=?,3,4,5"], "f32[?,3,4,5] f32[1,1] f32[?,64,4,5]"),
        (["--layout", "image=NCHW", "--batch", "4"], "f32[4,3,6,8] f32[1,1] f32[4,64,6,8]"),
        (["--output-precision", "f16"], "u8[1,3,6,8] f32[1,1] f16[1,64,6,8]"),
        (["--input-precision", "f16", "--precision", "gain=i32"], "f16[1,3,6,8] i32[1,1] f32[1,64,6,8]"),
    ],
)
def test_shapes_and_precisions(model, options, ports):
    written = CORE.read_model(convert(model, model.with_suffix(".xml"), *options))
    assert (
        " ".join(f"{p.element_type.to_string()}{p.partial_shape}" for p in written.inputs + written.outputs)
        == ports
    )


def test_bench_takes_shapes_and_precisions(model):
    options = ["--shape", "image=1,3,?,9", "--precision", "features=f16", "--seconds", "0.01"]
    assert "{1,3,?,9}" in command("bench", model, *options).stderr
    options[1] = "image=1,3,5,9"
    assert command("bench", model, *options).returncode == 0
    assert "'depth'" in command("bench", model, "--precision", "depth=u8").stderr


def test_reversing_only_some_inputs_is_a_warning(model):
    done = command("convert", model, model.with_suffix(".xml"), "--reverse-channels")
    assert done.returncode == 0
    assert "warning: 1 of the model's 2 inputs" in done.stderr
    assert "reverse channels" in done.stdout


@pytest.mark.parametrize(
    ("options", "expected_error"),
    [
        (["--mean", "1,2,3"], "--mean: the model has 2 inputs"),
        (["--mean", "image=1,x"], "expected comma-separated numbers"),
        (["--mean", "image=1,2,3", "--scale", "image=1,2"], "'image' has 3 mean values, but 2 scale"),
        (["--mean", "image=1,2"], "give its layout"),
        (["--scale", "image=0"], "cannot be 0"),
        (["--shape", "image=1,4,6,8"], "--shape: Convolution"),
        (["--shape", "image=1,3,6.5,8"], "expected a shape such as"),
        (["--shape", "imag=1"], "no input named 'imag'"),
        (["--layout", "image=NC"], "--layout: layout NC does not fit"),
        (["--tensor-layout", "image=NHWC"], "give --layout too"),
        (["--precision", "depth=u8"], "'depth', but the model has no input or output"),
        (["--input-precision", "float"], "'float' is not one of"),
    ],
)
def test_invalid_options_write_nothing(model, options, expected_error):
    done = command("convert", model, model.with_suffix(".xml"), *options)
    assert (done.returncode, list(model.parent.iterdir())) == (2, [model])
    assert expected_error in done.stderr


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("yolox_nano", (1, 3, 416, 416)),
        ("yunet_n_dynamic", (1, 3, 96, 128)),
        ("ultraface-RFB-320", (1, 3, 240, 320)),
        ("openseeface_lm_model0_opt", (1, 3, 224, 224)),
        ("en_number_mobile_v2.0_rec_infer", (1, 3, 32, 100)),
    ],
)
def test_real_models_keep_their_outputs(name, shape, tmp_path):
    path, image = data_file(f"models/{name}.onnx"), weights(*shape)
    oracle = session(path)
    expected = oracle.run(None, {oracle.get_inputs()[0].name: image})
    assert_close(openvino(convert(path, tmp_path / "ours.xml"), [image]), expected)


NOT_THE_SAME_IN_OPENVINO = {
    # IR has no such layer.
    *["test_det_2d", "test_det_nd", "test_lstm_with_peepholes", "test_resize_tf_crop_and_resize"],
    # OpenVINO's single-precision sums and quotients round differently.
    *["test_dft", "test_dft_axis", "test_dynamicquantizelinear", "test_dynamicquantizelinear_expanded"],
    *CORRECTED_SINCE,
}
# OpenVINO corrupts its heap on these empty tensors.
LEFT_OUT = {"test_tril_zero", "test_triu_zero"}


@pytest.mark.long
def test_every_onnx_op_is_written_or_rejected(tmp_path):
    failures = {}
    for name in sorted(set(data_file("expected/onnx-node-cases.txt").read_text().split()) - LEFT_OUT):
        case = onnx.load(DEBIAN_CASES / name / "model.onnx")
        inputs, outputs = (
            [onnx.load_tensor(path) for path in sorted((DEBIAN_CASES / name).glob(f"*_0/{kind}_*"))]
            for kind in ("input", "output")
        )
        # OpenVINO needs axes and the like to be constants.
        for port, tensor in zip(case.graph.input[1:], inputs[1:], strict=True):
            tensor.name = port.name
            case.graph.initializer.append(tensor)
        del case.graph.input[1:]
        onnx.save(case, tmp_path / "case.onnx")
        try:
            written = convert(tmp_path / "case.onnx", tmp_path / "case.xml")
            actual = openvino(written, [onnx.numpy_helper.to_array(tensor).copy() for tensor in inputs[:1]])
            assert_close(actual, [onnx.numpy_helper.to_array(tensor) for tensor in outputs], atol=1e-5)
        except AssertionError as error:
            failures[name] = str(error)
    assert failures.keys() <= NOT_THE_SAME_IN_OPENVINO, failures
