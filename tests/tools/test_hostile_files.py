"""One small regression test for each way a malicious file could do harm. tools/fuzz searches for more."""

import json
import os

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

HEADER = '<ir_version: 10, opset_import: ["" : 20, "local" : 1]>'


def parsed(text, **constants):
    model = onnx.parser.parse_model(f"{HEADER} net {text}")
    for name, values in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), name))
    return model


def save(ocellus, model):
    return ocellus.write("net.onnx", model.SerializeToString())


def infer(ocellus, model, x, device="CPU"):
    np.save(ocellus.folder / "x.npy", x)
    ocellus("infer", save(ocellus, model), "--device", device, "--input", "x=x.npy", "--output-dir", "out")
    return np.load(ocellus.folder / "out/0.npy")


def chain(link, count):
    """Repeats `link`, a node from {a} to {b}, to form a chain of `count` nodes from x to y."""
    names = ["x", *(f"t{i}" for i in range(count - 1)), "y"]
    return " ".join(link.format(a=names[i], b=names[i + 1]) for i in range(count))


def repeated_calls():
    """A function with a constant of 1 MiB is called 10,000 times."""
    calls = chain("{b} = local.Inner ({a})", 100)
    model = parsed(f"""(float x) => (float y) {{ {calls.replace("Inner", "Outer")} }}
        <domain: "local"> Outer (x) => (y) {{ {calls} }}
        <domain: "local"> Inner (x) => (y) {{ w = Constant <value = float {{0}}> ()  y = Identity (x) }}""")
    model.functions[1].node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(np.zeros(1 << 18, np.float32)))
    return model


ONE = np.ones((1, 1, 1, 1), np.float32)
WIDE = 1 << 28
REJECTED = {
    "a rank that doubles": (
        lambda: parsed(f"(int64[1,1] x) => (int64[] y) {{ {chain('{b} = Gather ({a}, {a})', 60)} }}"),
        "axes is over the limit of 64",
    ),
    "a huge size beside an unknown one": (
        lambda: parsed("(float[?,2] x) => (float[] y) { y = Tile (x, n) }", n=[1, 1 << 61]),
        "over the limit of 4 GiB",
    ),
    "a list of axes with 100,000 entries": (
        lambda: parsed("(float[1] x) => (float[] y) { y = Unsqueeze (x, axes) }", axes=np.arange(100_000)),
        "too long for the axes",
    ),
    "a window of padding": (
        lambda: parsed(
            f"() => (float[] y) {{ y = MaxPool <kernel_shape = [{WIDE},1], pads = [{WIDE},0,0,0]> (w) }}",
            w=ONE,
        ),
        "far larger than an input of {1,1}",
    ),
    "millions of samples of one pixel": (
        lambda: parsed(
            "() => (float[] y) { y = RoiAlign <sampling_ratio = 4096, output_width = 64> (w, box, sample) }",
            w=ONE,
            box=np.float32([[0, 0, 1, 1]]),
            sample=[0],
        ),
        "too many samples",
    ),
    "outputs that are not listed": (
        lambda: parsed("(float[?] x) => (float[] y) { y = Split <num_outputs = 65536> (x) }"),
        "num_outputs is 65536, but it has 1",
    ),
    "a constant in a function": (repeated_calls, "more than the limit of 256 MiB"),
    "a sequence that is copied again and again": (
        lambda: parsed(
            "(float[60000] w) => (int64 n) { x = SplitToSequence (w) "
            + chain("{b} = SequenceErase ({a})", 10_000)
            + " n = SequenceLength (y) }"
        ),
        "grows over the limit of 1000000 nodes",
    ),
    "a state of bytes that would be read as floats": (
        lambda: parsed(
            "(float[1,1,1] x, uint8[1,1,1] h) => (float[] y) { y = GRU (x, w, w, , , h) }",
            w=np.ones((1, 3, 1), np.float32),
        ),
        "the inputs must have one type",
    ),
    "an endless equation": (
        lambda: parsed(f'(float x) => (float y) {{ y = Einsum <equation = "{"," * 5000}"> (x) }}'),
        "5000 characters is too long",
    ),
}


@pytest.mark.parametrize("kind", REJECTED)
def test_a_model_that_would_do_harm_is_rejected_when_it_is_read(ocellus, kind):
    make, words = REJECTED[kind]
    assert words in ocellus("inspect", save(ocellus, make()), status=2).stderr


@pytest.mark.parametrize("device", ["CPU", "REFERENCE"])
def test_transpose_accepts_negative_axes(ocellus, device):
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    model = parsed("(float[2,3,4] x) => (float[] y) { y = Transpose <perm = [-1,0,-2]> (x) }")
    np.testing.assert_array_equal(infer(ocellus, model, x, device), x.transpose(2, 0, 1))


def test_a_stride_of_a_billion_needs_no_memory(ocellus):
    far = 1 << 30
    window = f"strides = [{far},{far}], pads = [0,0,{far},{far}]"
    model = parsed(f"(float[1,2,1,1] x) => (float[] y) {{ y = Conv <{window}> (x, w) }}", w=ONE.repeat(2, 1))
    assert infer(ocellus, model, np.float32([3, 4]).reshape(1, 2, 1, 1)).ravel().tolist() == [7, 0, 0, 0]


def test_an_empty_tensor_takes_no_time(ocellus):
    model = parsed(f"(float[0,{WIDE},2] x) => (float[] y) {{ {chain('{b} = DFT ({a})', 200)} }}")
    assert infer(ocellus, model, np.zeros((0, WIDE, 2), np.float32)).shape == (0, WIDE, 2)


def test_any_byte_but_zero_is_true(ocellus):
    model = parsed("(bool[2] x) => (bool[] y) { y = Identity (x) }")
    assert infer(ocellus, model, np.uint8([2, 0]).view(bool)).view(np.uint8).tolist() == [1, 0]


def ir_file(ocellus, layer, axes, notes=""):
    """A `layer` that takes an f32{1,2,2} and a constant of one axis."""
    ocellus.write("net.bin", np.int64(axes).tobytes())
    out = '<output><port id="2"/></output></layer>'
    return ocellus.write(
        "net.xml",
        f"""<net version="11"><layers>
        <layer id="0" type="Parameter"><data element_type="f32" shape="1,2,2"/>{out}
        <layer id="1" type="Const"><data element_type="i64" shape="1" offset="0" size="8"/>{out}
        <layer id="2" {layer}<input><port id="0"/><port id="1"/></input>{out}
        <layer id="3" type="Result"><input><port id="0"/></input></layer></layers><edges>
        <edge from-layer="0" from-port="2" to-layer="2" to-port="0"/>
        <edge from-layer="1" from-port="2" to-layer="2" to-port="1"/>
        <edge from-layer="2" from-port="2" to-layer="3" to-port="0"/></edges>
        <rt_info>{notes}</rt_info></net>""",
    )


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (('type="DFT">', -(1 << 63)), "overflows"),
        ((f'type="LRN"><data size="{-(1 << 63)}" alpha="1" beta="1" bias="1"/>', 2), "a positive size"),
        (('type="Squeeze">', 0, f'<group name="{"a" * 2000}"><a value=""/></group>'), "over 1024 bytes"),
    ],
    ids=["axis", "size", "notes"],
)
def test_ir_with_extreme_values_is_rejected(ocellus, parts, words):
    assert words in ocellus("inspect", ir_file(ocellus, *parts), status=2).stderr


def test_model_metadata_cannot_read_a_local_file(ocellus):
    model = parsed(
        "(float[1,3,8,8] x) => (float[] y) { y = ReduceMean <keepdims = 0> (x, axes) }", axes=[2, 3]
    )
    private = ocellus.folder / ocellus.write("private.txt", "one\nsecret\nthree\n")
    onnx.helper.set_model_props(model, {"task": "classify", "stride": "1", "names": repr(str(private))})
    report = ocellus("inspect", save(ocellus, model)).stdout
    assert "secret" not in report
    assert "expected a list or a map of names" in report


def test_a_size_that_does_not_fit_the_model_is_reported(ocellus):
    text = "model: builtin:motion\ninput: {color: RGB, resize: stretch, mean: 0, width: 8}"
    assert "with an input of 8x120" in ocellus("inspect", ocellus.write("card.yaml", text)).stdout


def test_a_card_that_names_a_fifo_is_rejected(ocellus):
    os.mkfifo(ocellus.folder / "pipe")
    card = ocellus.write("card.yaml", "model: builtin:motion\ndecoder: {labels: pipe}")
    assert "pipe: is not an ordinary file" in ocellus("inspect", card, status=2).stderr


@pytest.mark.parametrize(
    "entries",
    [
        {"decoder": [{"labels": "coco"}] * 257},
        {"input": dict.fromkeys(map(str, range(257)), 0)},
        {"output_postproc": [{"classes": 100_000}] * 257},
        {"input_preproc": [{}] * 257},
    ],
    ids=lambda entries: next(iter(entries)),
)
def test_settings_have_at_most_256_entries(ocellus, entries):
    if entries.keys() & {"decoder", "input"}:
        arguments = [ocellus.write("card.yaml", json.dumps({"model": "builtin:motion", **entries}))]
    else:
        arguments = ["motion", "--model-proc", ocellus.write("proc.json", json.dumps(entries))]
    assert "257 entries, over the limit of 256" in ocellus("inspect", *arguments, status=2).stderr


def test_only_the_first_hundred_unknown_keys_are_reported(ocellus):
    keys = "".join(f"x-{i}: 0\nk{i}: 0\n" for i in range(1000))
    file = ocellus.write("file.yaml", f"sources: {{a: a.mp4}}\npipeline: []\n{keys}")
    assert ocellus("check", file, status=2).stderr.count("unknown key") == 100
