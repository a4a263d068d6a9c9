"""Tests just under and just over each limit in docs/limits.md, with the command's memory capped."""

import itertools
import resource
import struct
import subprocess

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

MIB = 1 << 20
PIPELINE = "sources: {a: a.mp4}\npipeline: []\n"
CARD = "model: builtin:motion\n"


@pytest.fixture
def capped(ocellus):
    """Runs the command with a memory cap. It must succeed, or if `words` are given, fail and print them."""

    def run(*arguments, words=(), mebibytes=256):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
            # Thread stacks count towards RLIMIT_DATA, and their size follows RLIMIT_STACK.
            resource.setrlimit(resource.RLIMIT_STACK, (2 * MIB,) * 2)

        with ocellus.start(*arguments, preexec_fn=cap) as process:
            try:
                out, errors = process.communicate(timeout=600)
            finally:
                process.kill()
        assert process.returncode in ((1, 2) if words else (0,)), errors[-2000:]
        assert all(word in errors for word in words), errors[-2000:]
        return subprocess.CompletedProcess(arguments, process.returncode, out, errors)

    return run


def onnx_file(ocellus, nodes, shape=(1,), inputs=(), initializers=()):
    """Writes a model with the float input x and the output y."""
    ports = [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape), *inputs]
    graph = helper.make_graph(nodes, "net", ports, [helper.make_empty_tensor_value_info("y")], initializers)
    return ocellus.write("net.onnx", helper.make_model(graph).SerializeToString())


def npy_file(ocellus, shape, elements=b""):
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".encode()
    return ocellus.write("x.npy", b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + elements)


@pytest.mark.parametrize(("command", "start"), [("check", PIPELINE), ("inspect", CARD)])
def test_text_has_at_most_4_mib(ocellus, capped, command, start):
    ocellus.write("a.mp4", "")
    full = (start + "#").ljust(4 * MIB, "-")
    capped(command, ocellus.write("file.yaml", full))
    capped(command, ocellus.write("file.yaml", full + "-"), words=["file.yaml", "limit of 4 MiB"])


def test_yaml_has_at_most_64_levels(ocellus, capped):
    def nested(levels):
        return ocellus.write("file.yaml", PIPELINE + "x-deep: " + "[" * (levels - 1) + "]" * (levels - 1))

    capped("check", nested(64))
    for levels in 65, 100_000:
        capped("check", nested(levels), words=["file.yaml:3", "limit of 64 levels"])


def test_yaml_limits_apply_after_aliases_are_expanded(ocellus, capped):
    def doubled(times, value):
        lines = [f"x-{i + 1}: &a{i + 1} {value.replace('*', f'*a{i}')}\n" for i in range(times)]
        return ocellus.write("file.yaml", f"{PIPELINE}x-0: &a0 {'a' * 1000}\n{''.join(lines)}")

    capped("check", doubled(11, "[*, *]"))
    capped("check", doubled(12, "[*, *]"), words=["aliases expanded", "limit of 4 MiB"])
    capped("check", doubled(63, "[*]"))
    capped("check", doubled(64, "[*]"), words=["limit of 64 levels"])


@pytest.mark.long
@pytest.mark.parametrize(
    "value", ["[" + "a," * (2 * MIB - 40) + "]", "[" * (4 * MIB - 80)], ids=["wide", "deep"]
)
def test_the_densest_yaml_fits_2_gib(ocellus, capped, value):
    file = ocellus.write("file.yaml", f"{PIPELINE}x-a: {value}")
    capped("check", file, mebibytes=2048, words=[] if value.endswith("]") else ["limit of 64 levels"])
    capped("check", file, mebibytes=128, words=["file.yaml", "out of memory"])


def test_a_pipeline_has_at_most_1024_sources(ocellus, capped):
    def sources(count):
        lines = "".join(f"  s{i}: a.mp4\n" for i in range(count))
        return ocellus.write(
            "file.yaml", f"sources:\n{lines}pipeline: [{{detect: {{model: motion}}}}, track]\n"
        )

    capped("check", sources(1024))
    capped("check", sources(1025), words=["1024 sources, found 1025"])
    for i in range(1025):
        ocellus.write(f"clips/{i}.mp4", "")
    capped("check", ocellus.write("file.yaml", "sources: {a: clips}\npipeline: []"))


@pytest.mark.parametrize("size", [(16384, 16), (16, 16384), (16385, 16), (16, 16385)])
def test_a_frame_has_at_most_16384_pixels_a_side(ocellus, capped, size):
    width, height = size
    cv2.imwrite(str(ocellus.folder / "a.png"), np.zeros((height, width, 3), np.uint8))
    words = [f"{width}x{height}", "limit of 16384"] if max(size) > 16384 else []
    for source in (
        "a.png",
        f"{{gst: 'ocellussrc uri={(ocellus.folder / 'a.png').as_uri()}'}}",
        f"{{gst: 'videotestsrc num-buffers=2 ! video/x-raw,width={width},height={height}'}}",
    ):
        text = f"sources: {{a: {source}}}\npipeline: [{{detect: {{model: motion}}}}]"
        capped("run", ocellus.write("file.yaml", text), words=words, mebibytes=512)


def test_a_tensor_has_at_most_4_gib(ocellus, capped):
    copy = [helper.make_node("Relu", ["x"], ["y"])]
    capped("inspect", onnx_file(ocellus, copy, [1 << 30]))
    for shape in [(1 << 30) + 1], [None, (1 << 30) + 1], [0, (1 << 30) + 1]:
        capped("inspect", onnx_file(ocellus, copy, shape), words=["net.onnx", "'x'", "limit of 4 GiB"])


def test_a_tensor_has_at_most_64_axes(ocellus, capped):
    copy = [helper.make_node("Relu", ["x"], ["y"])]
    capped("inspect", onnx_file(ocellus, copy, [1] * 64))
    capped("inspect", onnx_file(ocellus, copy, [1] * 65), words=["65 axes", "limit of 64"])


def test_an_oversized_data_dependent_result_is_rejected(ocellus, capped):
    nodes = [helper.make_node("Cast", ["x"], ["n"], to=7), helper.make_node("ConstantOfShape", ["n"], ["y"])]
    model = onnx_file(ocellus, nodes)

    def fill(count, words):
        array = npy_file(ocellus, (1,), struct.pack("<f", count))
        capped("infer", model, "--input", f"x={array}", "--output-dir", "out", words=words)

    fill(1 << 31, ["limit of 4 GiB"])
    fill(1 << 30, ["out of memory"])
    fill(1 << 10, [])
    assert np.load(ocellus.folder / "out/0.npy").shape == (1 << 10,)


def field(number, contents):
    """Encodes a length-delimited protobuf field by hand, as Python's library limits the nesting depth."""
    size, digits = len(contents), b""
    while size >= 128:
        size, digits = size >> 7, digits + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + digits + bytes([size]) + contents


def nested_ifs(ocellus, depth):
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1])
    leaf = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "leaf", [], [y])
    graph = leaf.SerializeToString()
    for _ in range(depth):
        node = helper.make_node("If", ["c"], ["y"], else_branch=leaf).SerializeToString()
        branch = onnx.AttributeProto(name="then_branch", type="GRAPH").SerializeToString() + field(6, graph)
        graph = onnx.GraphProto(output=[y]).SerializeToString() + field(1, node + field(5, branch))
    ports = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1])]
    ports.append(helper.make_tensor_value_info("c", TensorProto.BOOL, []))
    model = helper.make_model(onnx.GraphProto(input=ports))
    return ocellus.write("net.onnx", model.SerializeToString() + field(7, graph))


def test_bodies_are_nested_at_most_32_deep(ocellus, capped):
    np.save(ocellus.folder / "x.npy", np.float32([3]))
    np.save(ocellus.folder / "c.npy", np.bool_(True))
    capped(
        "infer", nested_ifs(ocellus, 32), "--input", "x=x.npy", "--input", "c=c.npy", "--output-dir", "out"
    )
    assert np.load(ocellus.folder / "out/0.npy") == [-3]
    capped("inspect", nested_ifs(ocellus, 33), words=["nested over the limit of 32"])
    capped("inspect", nested_ifs(ocellus, 2000), words=["net.onnx", "nested"])


def onnx_chain(ocellus, nodes):
    """Writes a chain of `nodes` nodes, counting the input and the output."""
    names = itertools.pairwise(["x", *map(str, range(nodes - 3)), "y"])
    links = (field(1, field(1, a.encode()) + field(2, b.encode()) + field(4, b"Neg")) for a, b in names)
    start = (ocellus.folder / onnx_file(ocellus, [])).read_bytes()
    return ocellus.write("net.onnx", start + field(7, b"".join(links)))


def ir_chain(ocellus, nodes):
    ports = '<input><port id="0"/></input><output><port id="1"/></output>'
    layers = "".join(f'<layer id="{i}" type="Abs">{ports}</layer>' for i in range(1, nodes - 1))
    edges = "".join(
        f'<edge from-layer="{i}" from-port="1" to-layer="{i + 1}" to-port="0"/>' for i in range(nodes - 1)
    )
    return ocellus.write(
        "net.xml",
        '<net version="11"><layers><layer id="0" type="Parameter"><data element_type="f32" shape="1"/>'
        f'<output><port id="1"/></output></layer>{layers}<layer id="{nodes - 1}" type="Result">'
        f'<input><port id="0"/></input></layer></layers><edges>{edges}</edges></net>',
    )


@pytest.mark.long
@pytest.mark.parametrize("chain", [onnx_chain, ir_chain])
def test_a_graph_has_at_most_a_million_nodes(ocellus, capped, chain):
    capped("inspect", chain(ocellus, 1_000_000), mebibytes=4096)
    capped("inspect", chain(ocellus, 1_000_001), mebibytes=4096, words=["limit of 1000000"])


@pytest.mark.parametrize("chain", [onnx_chain, ir_chain])
def test_running_out_of_memory_while_reading_is_an_error(ocellus, capped, chain):
    model = chain(ocellus, 150_000)
    for mebibytes in 40, 60, 80, 100:
        capped("inspect", model, mebibytes=mebibytes, words=[model, "out of memory"])


def test_small_files_that_claim_huge_sizes_take_no_memory(ocellus, capped):
    most = 1 << 30
    add = [helper.make_node("Add", ["x", "w"], ["y"])]
    weights = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[most], raw_data=b"1234")
    capped("inspect", onnx_file(ocellus, add, initializers=[weights]), words=["4294967296 bytes", "found 4"])
    weights.data_location = TensorProto.EXTERNAL
    weights.external_data.add(key="location", value=ocellus.write("net.bin", "1234"))
    capped("inspect", onnx_file(ocellus, add, initializers=[weights]), words=["net.bin", "has only 4"])
    capped("inspect", ocellus.write("net.onnx", b"\x3a\xff\xff\xff\xff\x07"), words=["truncated"])

    data = f'<data element_type="f32" shape="{most}" offset="0" size="{4 * most}"/>'
    xml = f'<net version="11"><layers><layer id="0" type="Const">{data}</layer></layers></net>'
    capped("inspect", ocellus.write("net.xml", xml), words=["net.bin", "has only 4"])

    infer = ["infer", onnx_file(ocellus, [helper.make_node("Relu", ["x"], ["y"])]), "--output-dir", "out"]
    capped(*infer, "--input", f"x={npy_file(ocellus, (most,))}", words=["x.npy", "truncated"])
    ocellus.write("x.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff")
    capped(*infer, "--input", "x=x.npy", words=["x.npy", "truncated"])
