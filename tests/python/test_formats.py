"""IR, ONNX, and Python converters. A converter cannot be unregistered, so each has its own op type."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pytest
from python_support import (
    CORE,
    assert_outputs,
    assert_same,
    call_in_subprocess,
    counting,
    inputs,
    onnx_file,
    raises_error,
)

import ocellus as oc
from ocellus import ops, passes

SERIAL = itertools.count()


def read_text(graph):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "net.onnx"
        path.write_bytes(onnx_file(graph))
        return CORE.read_model(path)


def read_with(converter, graph="net (float x) => (float y) { y = OP (x) }"):
    op_type = f"test.Op{next(SERIAL)}"
    oc.register_onnx_converter(op_type, converter)
    return read_text(graph.replace("OP", op_type))


def test_ir_is_written_to_separate_paths_and_read_back(tmp_path):
    a, b, c = inputs(*[[100, 100, 2]] * 3)
    model = oc.Model(ops.floor(ops.minimum(ops.abs(a), b * c)), [a, b, c])
    model.runtime_info = {"model_info/labels": "cat dog"}
    oc.save_model(model, tmp_path / "graph.xml", str(tmp_path / "weights.bin"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["graph.xml", "weights.bin"]
    assert 'version="11"' in (tmp_path / "graph.xml").read_text()

    def described(nodes):
        return [
            (node.type_name, [(p.element_type, p.shape) for p in node.inputs + node.outputs])
            for node in nodes
        ]

    read = CORE.read_model(tmp_path / "graph.xml", tmp_path / "weights.bin")
    assert [*map(repr, read.inputs)] == [*map(repr, model.inputs)]
    assert described(read.get_ordered_ops()) == described(model.get_ordered_ops())
    assert read.runtime_info["model_info/labels"] == "cat dog"
    x, y, z = np.random.default_rng(1).normal(0, 5, (3, 100, 100, 2)).astype(np.float32)
    assert_outputs(read, [x, y, z], [np.floor(np.minimum(abs(x), y * z))])


def test_errors_have_the_right_exception_types(tmp_path):
    with raises_error("absent.onnx"):
        CORE.compile_model(tmp_path / "absent.onnx")
    with raises_error("test.Unknown", kind=oc.Unsupported):
        read_text("net (float x) => (float y) { y = test.Unknown (x) }")
    with raises_error("\ufffd.onnx"):
        CORE.read_model(tmp_path / "\udcff.onnx")
    assert oc.Unsupported.__mro__[1:3] == oc.Cancelled.__mro__[1:3] == (oc.Error, RuntimeError)


def test_a_converter_reads_inputs_by_index_and_gives_outputs():
    def converter(node):
        assert (node.opset, node.output_count, node.inputs[1]) == (1, 2, None)
        with raises_error("input 1", "missing"):
            node.input(1)
        return node.input(0) + node.input(2), node.input(0) - node.input(2)

    model = read_with(
        converter, "net (float[2] a, float[2] b) => (float[2] c, float[2] d) { c, d = OP (a, , b) }"
    )
    assert_outputs(model, [[1, 5], [3, 4]], [[4, 9], [-2, 1]])


def test_what_a_converter_raises_reaches_the_caller():
    error = LookupError("mine")

    def fail(node):
        raise error

    with pytest.raises(LookupError) as raised:
        read_with(fail)
    assert raised.value is error
    assert raised.traceback[-1].name == "fail"
    with raises_error("should return ports", "None", kind=TypeError):
        read_with(lambda node: None)
    with raises_error("output 0"):
        read_with(lambda node: [])


@pytest.fixture(scope="module")
def node():
    """An OnnxNode with an attribute of every kind, used after its converter has returned."""
    seen = []
    read_with(
        lambda node: seen.append(node) or node.inputs,
        """net (float x) => (float y) {
          y = OP <count = 10, amount = 10.0, word = "string", flag = 1, type = 6, other_type = 1,
                  counts = [1, 2, 3], amounts = [1.0, 2.0, 3.0], words = ["a", "b", "c"], flags = [1, 0, 1],
                  types = [6, 1], table = float[2] {4, 5}> (x)
        }""",
    )
    return seen[0]


@pytest.mark.parametrize(
    ("name", "dtype", "expected"),
    [
        ("count", None, 10),
        ("amount", None, 10.0),
        ("word", None, "string"),
        ("flag", None, 1),
        ("type", None, 6),
        ("other_type", None, 1),
        ("counts", None, [1, 2, 3]),
        ("amounts", None, [1.0, 2.0, 3.0]),
        ("words", None, ["a", "b", "c"]),
        ("flags", None, [1, 0, 1]),
        ("types", None, [6, 1]),
        ("count", float, 10.0),
        ("amount", int, 10),
        ("flag", bool, True),
        ("type", oc.Type, oc.Type.i32),
        ("word", str, "string"),
        ("counts", float, [1.0, 2.0, 3.0]),
        ("amounts", int, [1, 2, 3]),
        ("flags", bool, [True, False, True]),
        ("types", oc.Type, [oc.Type.i32, oc.Type.f32]),
    ],
)
def test_attributes_are_read_as_stored_or_converted(node, name, dtype, expected):
    # Compare with repr(), which distinguishes 1 from 1.0 and True.
    assert repr(node.attribute(name, dtype=dtype)) == repr(expected)


def test_an_attribute_may_be_a_tensor_or_of_the_wrong_kind(node):
    assert_same(node.attribute("table").data, [4, 5])
    with raises_error("'words'", "not int"):
        node.attribute("words", dtype=int)


@pytest.mark.parametrize(
    "default", [5, 2.5, True, "abc", oc.Type.f16, [4, 5], ["d", "e"], [oc.Type.u8], None]
)
def test_an_absent_attribute_gives_its_default(node, default):
    assert ("count" in node.attributes, "absent" in node.attributes) == (True, False)
    assert node.attribute("absent", default) is default
    assert node.attribute("count", default) == 10
    with raises_error("'absent'", "missing"):
        node.attribute("absent")


# These graphs are as untidy as exported ones: names that shadow outer names, undeclared shapes, dead nodes,
# unused outputs, chains of Identity, and constants whose tensors share a name.
LOOP = """
net (float[1, 4, 64, 54] x) => (float[] y) {
  trips = Constant <value = int64[1] same {10}> ()
  go = Constant <value = bool[1] same {1}> ()
  dead = Neg (x)
  unused, y = Loop (trips, go, x) <
    body = step (int64[1] trips, bool[1] go, float[] x) => (bool[] more, float[] carried, float[] y) {
      one = Constant <value = float[1] same {1}> ()
      more = Identity (go)
      passed = Identity (x)
      carried = Identity (passed)
      dead = Abs (x)
      y = Add (carried, one)
    }>
}"""
NESTED_LOOPS = """
net (float[1, 4, 64, 54] first, float[1, 4, 64, 54] second) => (float[] y) {
  trips = Constant <value = int64[1] same {10}> ()
  go = Constant <value = bool[1] same {1}> ()
  unused, y = Loop (trips, go, first) <
    body = outer (int64[1] i, bool[1] go, float[] x) => (bool[] more, float[] carried, float[] y) {
      more = Identity (go)
      carried = Identity (x)
      trips = Constant <value = int64[1] same {5}> ()
      still = Constant <value = bool[1] same {1}> ()
      unused, y = Loop (trips, still, second) <
        body = inner (int64[1] i, bool[1] go, float[] x) => (bool[] more, float[] carried, float[] y) {
          one = Constant <value = float[1] same {1}> ()
          more = Identity (go)
          carried = Identity (x)
          y = Add (x, one)
        }>
    }>
}"""


def run_loops(*devices):
    x = counting(1, 4, 64, 54)
    for text, given, counts in [(LOOP, [x], [10]), (NESTED_LOOPS, [-x, x], [10, 5])]:
        model, expected = read_text(text), np.broadcast_to(x + 1, (*counts, *x.shape))
        assert_outputs(model, given, [expected], devices)
        passes.CompressToF16()(model)
        assert_outputs(model, given, [expected], devices)


def test_onnx_loops_stack_their_scan_outputs():
    run_loops("REFERENCE", "CPU", "AUTO")


def test_onnx_loops_on_a_gpu(gpu):
    call_in_subprocess(run_loops, "GPU", "HETERO:GPU,CPU", "MULTI:GPU,CPU", env=gpu)
