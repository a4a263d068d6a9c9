"""Seed models: small models that cover every op. Most of them come from tests/oracles."""

import io
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import onnx
import openvino as ov
import openvino.opset13 as ops
import test_onnx_ops
from ir_layers import FAMILIES, Input
from onnx import helper, numpy_helper
from openvino.utils.node_factory import NodeFactory
from test_onnx_node_cases import DEBIAN_CASES

MAX_BYTES = 6000

# Patterns that the CPU device fuses, reorders or has special kernels for. Inputs whose names start with w
# become constants.
NETWORKS = [
    """(float[1,3,8,8] x, float[8,3,3,3] w1, float[8] w2, float[8,1,3,3] w3, float[4,8,1,1] w4)
    => (float[] y) {
        a = Conv <pads = [1,1,1,1]> (x, w1, w2)
        b = Sigmoid (a)
        c = Mul (a, b)
        d = Conv <pads = [1,1,1,1], group = 8> (c, w3)
        e = Add (d, c)
        f = Conv (e, w4)
        y = Relu (f)
    }""",
    """(float[1,16,8,8] x, float[16,16,3,3] w) => (float[] y) {
        y = Conv <pads = [1,1,1,1]> (x, w)
    }""",
    """(float[1,4,6,6] x, float[4,4,1,1] w1, float[4,2,2,2] w2) => (float[] y, float[] z) {
        a = Conv (x, w1)
        b, c = Split <axis = 1> (a)
        d = MaxPool <kernel_shape = [3,3], pads = [1,1,1,1]> (b)
        e = Concat <axis = 1> (d, c)
        s = Constant <value = float[4] {1,1,2,2}> ()
        f = Resize (e, , s)
        g = AveragePool <kernel_shape = [2,2], strides = [2,2]> (f)
        y = ConvTranspose <strides = [2,2]> (g, w2)
        h = GlobalAveragePool (g)
        i = Flatten (h)
        z = Softmax (i)
    }""",
    """(float[1,2,5,5] x, float[3,2,3,3] w1, float[3] w2) => (float[] y) {
        p = Constant <value = int64[8] {0,0,1,1,0,0,2,0}> ()
        a = Pad (x, p)
        b = Conv <strides = [2,2]> (a, w1)
        c = BatchNormalization (b, w2, w2, w2, w2)
        y = Transpose <perm = [0,2,3,1]> (c)
    }""",
    """(float[1,2,4,4] x, int8[4,2,1,1] w) => (float[] y) {
        s = Constant <value = float {0.1}> ()
        z = Constant <value = uint8 {3}> ()
        a = QuantizeLinear (x, s, z)
        b = DequantizeLinear (a, s, z)
        c = DequantizeLinear (w, s)
        d = Conv (b, c)
        e = QuantizeLinear (d, s, z)
        y = DequantizeLinear (e, s, z)
    }""",
    """(float[2,5,8] x, float[8,8] w1, float[8] w2) => (float[] y) {
        a = MatMul (x, w1)
        b = Add (a, w2)
        c = LayerNormalization (b, w2, w2)
        d = Transpose <perm = [0,2,1]> (c)
        e = MatMul (c, d)
        f = Softmax (e)
        y = MatMul (f, c)
    }""",
    """(uint8[1,6,8,3] x, float[3,1,1] w) => (float[] y) {
        a = Cast <to = 1> (x)
        s = Constant <value = int64[2] {4,4}> ()
        p = Constant <value = int64[8] {0,1,1,0,0,1,0,0}> ()
        b = Resize <axes = [1,2], mode = "linear"> (a, , , s)
        c = Pad (b, p)
        d = Transpose <perm = [0,3,1,2]> (c)
        e = Sub (d, w)
        y = Div (e, w)
    }""",
    """(float[2,3] x, bool c) => (float[] y) {
        y = If (c) <then_branch = a () => (float[] b) { b = Neg (x) },
        else_branch = d () => (float[] e) { e = Transpose (x) }>
    }""",
]


def parsed(text):
    return onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 18, "local" : 1]>' + text)


def with_constants(model, values):
    """Turns inputs into constants. `values` maps input names to arrays."""
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in values.items())
    return model


def node_cases():
    """Each of ONNX's own cases, with all its inputs but the first as constants."""
    for path in sorted(DEBIAN_CASES.glob("*/model.onnx")):
        model = onnx.load(path)
        if "expanded" in path.parent.name or not all(
            port.type.HasField("tensor_type") for port in model.graph.input
        ):
            continue
        for index, port in list(enumerate(model.graph.input))[1:]:
            tensor = onnx.load_tensor(path.parent / f"test_data_set_0/input_{index}.pb")
            tensor.name = port.name
            model.graph.initializer.append(tensor)
        del model.graph.input[1:]
        yield model


def networks():
    for text in NETWORKS:
        model = parsed("network " + text)
        values = {
            port.name: np.ones(
                [size.dim_value for size in port.type.tensor_type.shape.dim],
                helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type),
            )
            for port in model.graph.input
            if port.name.startswith("w")
        }
        yield with_constants(model, values)


def unusual_constants():
    model = parsed("graph (float[4] x) => (float[] y) { a = Add (x, external)  y = Add (a, sparse) }")
    external = model.graph.initializer.add(name="external", dims=[4], data_type=1, data_location=1)
    for key, value in {"location": "weights.bin", "offset": "8", "length": "16"}.items():
        external.external_data.add(key=key, value=value)
    values, places = helper.make_tensor("sparse", 1, [2], [1, 2]), helper.make_tensor("", 7, [2], [0, 3])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [4]))
    return model


def onnx_models():
    yield from networks()
    yield unusual_constants()
    yield from map(parsed, test_onnx_ops.GRAPHS.values())
    for case in test_onnx_ops.CASES:
        model, first = case.values
        for size, value in zip(model.graph.input[0].type.tensor_type.shape.dim, first.shape, strict=True):
            size.dim_value = value
        yield model
    yield from (model for model in node_cases() if model.ByteSize() < MAX_BYTES)


def onnx_words(models):
    source = Path(__file__).parents[2] / "runtime/formats/onnx/converters"
    known = {
        op
        for file in source.glob("*.cpp")
        for op in re.findall(r'^ +{"([\w.]+)", \w', file.read_text(), re.M)
    }
    yield from (("op_type", op) for op in known)
    for schema in onnx.defs.get_all_schemas_with_history():
        yield from ((schema.name, f"{int(each.type)} {name}") for name, each in schema.attributes.items())
    for node in (node for model in models for node in model.graph.node):
        for attribute in node.attribute:
            yield node.op_type, f"{attribute.type} {attribute.name}"
            yield from ((attribute.name, text.decode()) for text in [attribute.s, *attribute.strings])
    yield from (("key", key) for key in ["location", "offset", "length"])
    yield from (
        ("value", value) for value in ["weights.bin", ".", "clips", "63", "-1", "18446744073709551615"]
    )


def layer_nets():
    for name, opset, inputs, attributes in (layer for family in FAMILIES for layer in family()):
        nodes = [
            ops.parameter(list(each.values.shape), each.values.dtype)
            if isinstance(each, Input)
            else ops.constant(each)
            for each in inputs
        ]
        layer = NodeFactory(f"opset{opset}").create(name, [node.output(0) for node in nodes], attributes)
        yield ov.Model(layer.outputs(), [node for node in nodes if node.get_type_name() == "Parameter"])


def converted_nets():
    """ONNX models converted by OpenVINO, which provides If, Loop and TensorIterator layers."""
    cases = [DEBIAN_CASES / name / "model.onnx" for name in ["test_if", "test_loop11", "test_scan9_sum"]]
    for model in [*networks(), *map(onnx.load, cases)]:
        yield ov.Core().read_model(io.BytesIO(model.SerializeToString()))


def net_with_metadata():
    x = ops.parameter([1, 3, 2, 2], np.float16)
    x.set_layout(ov.Layout("NCHW"))
    total = ops.read_value(x, "total", np.float16, [1, 3, 2, 2]) + x
    model = ov.Model([ops.result(total)], [ops.assign(total, "total")], [x])
    model.set_rt_info("a b", ["model_info", "labels"])
    return model


def ir_files():
    """Each seed is the XML (without the parts that the reader ignores), a zero byte, and the weights."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "net.xml"
        for net in [*layer_nets(), *converted_nets(), net_with_metadata()]:
            ov.serialize(net, path, path.with_suffix(".bin"))
            xml = re.sub(rb"<dim>.*?</dim>|[\t\n]", b"", path.read_bytes())
            yield xml + b"\0" + path.with_suffix(".bin").read_bytes()


def ir_words(files):
    for file in files:
        for element in ElementTree.fromstring(file.partition(b"\0")[0]).iter():
            yield from (pair for pair in element.attrib.items() if not pair[0].startswith("name"))
            for data in element.findall("data"):
                yield from ((f"data of {element.get('type')}", name) for name in data.attrib)
    yield from (("element_type", f"{kind}{bits}") for kind in "uif" for bits in [4, 8, 16, 32, 64])
    yield "element_type", "bf16"
    yield from (("version", f"opset{number}") for number in range(1, 16))
    yield from (("shape", shape) for shape in ["...", "?", "1..4,2", "0"])
