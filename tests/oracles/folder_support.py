"""Toy models in folders like those of transformers and timm, and ways to see what Ocellus makes of them."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

# The input of optimum's exports.
FREE = ("batch_size", "num_channels", "height", "width")
# With this config.json, the results are the model's output values as they are.
REGRESSION = {"architectures": ["AnyForImageClassification"], "problem_type": "regression"}


def toy(
    nodes: list[tuple], constants: dict, outputs: dict, inputs: dict | None = None, **metadata: str
) -> bytes:
    """Nodes are (type, inputs, output[, attributes]). Ports are shapes by name, or {type: shape}."""

    def ports(shapes: dict) -> list[Any]:
        typed = {
            name: shape if isinstance(shape, dict) else {TensorProto.FLOAT: shape}
            for name, shape in shapes.items()
        }
        return [
            helper.make_tensor_value_info(name, *next(iter(port.items()))) for name, port in typed.items()
        ]

    graph = helper.make_graph(
        [helper.make_node(kind, sources, [output], **dict(*more)) for kind, sources, output, *more in nodes],
        "toy",
        ports(inputs or {"pixel_values": FREE}),
        ports(outputs),
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.checker.check_model(model)
    return model.SerializeToString()


def constant_toy(inputs: dict | None = None, **outputs: Any) -> bytes:
    nodes = [("Identity", [f"{name}_value"], name) for name in outputs]
    constants = {f"{name}_value": np.float32(value) for name, value in outputs.items()}
    shapes = {name: np.shape(value) for name, value in outputs.items()}
    return toy(nodes, constants, shapes, inputs or {"pixel_values": (1, 3, "h", "w")})


def echo(step: int = 1, shape: tuple = (1, 3, "h", "w"), **metadata: str) -> bytes:
    """A model that gives its input's shape, and then every `step`th value of the input."""
    nodes = [
        ("Shape", ["pixel_values"], "shape"),
        ("Cast", ["shape"], "sizes", {"to": TensorProto.FLOAT}),
        ("Reshape", ["sizes", "row"], "head"),
        ("Reshape", ["pixel_values", "row"], "flat"),
        ("Slice", ["flat", "start", "end", "axis", "step"], "some"),
        ("Concat", ["head", "some"], "logits", {"axis": 1}),
    ]
    constants = {"row": [1, -1], "start": [0], "end": [2**31], "axis": [1], "step": [step]}
    return toy(nodes, constants, {"logits": (1, "values")}, {"pixel_values": shape}, **metadata)


def write_folder(ocellus: Any, model: bytes, config: Any, processor: Any = None, name: str = "net") -> str:
    ocellus.write(f"{name}/model.onnx", model)
    for file, contents in (("config", config), ("preprocessor_config", processor)):
        if contents is not None:
            ocellus.write(f"{name}/{file}.json", json.dumps(contents))
    return name


def texture(width: int, height: int) -> Image.Image:
    """Noise, in which a shift by a fraction of a pixel shows. No filter overshoots 0 or 255 on it."""
    return Image.fromarray(np.random.default_rng(width).integers(64, 192, (height, width, 3), np.uint8))


def run_step(ocellus: Any, step: str, model: Any, source: Image.Image | Path, **more: Any) -> list[dict]:
    """Returns a line for each frame. The attribute of `classify` is called "answer"."""
    if isinstance(source, Image.Image):
        source.save(ocellus.folder / "picture.png")
        source = ocellus.folder / "picture.png"
    whole = {"inference-region": "full-frame", "attribute-name": "answer"} if step == "classify" else {}
    settings = {
        key: value for key, value in ({"model": str(model)} | whole | more).items() if value is not None
    }
    site = {
        "version": 1,
        "sources": {"s": str(source)},
        "pipeline": [{step: settings}],
        "outputs": [{"json": {"path": "all.jsonl", "add-empty-results": True}}],
    }
    (ocellus.folder / "all.jsonl").unlink(missing_ok=True)
    ocellus("run", ocellus.write("site.yaml", json.dumps(site)))
    return ocellus.lines("all.jsonl")


def attributes(line: dict) -> list[dict]:
    return [line["answer"], *line["answer"].get("others", [])] if "answer" in line else []


def assert_input(line: dict, expected: np.ndarray, tolerance: float, step: int = 1) -> None:
    """`line` is the result of echo(), and `expected` is {C,H,W}."""
    values = [attribute["value"] for attribute in attributes(line)]
    assert values[:4] == [1, *expected.shape]
    np.testing.assert_allclose(values[4:], expected.ravel()[::step], atol=tolerance, rtol=0)


def detections(line: dict) -> np.ndarray:
    """Rows of corners in pixels, score and class."""
    size = [line["resolution"]["width"], line["resolution"]["height"]] * 2
    found = [each["detection"] for each in line.get("objects", [])]
    rows = [
        [*np.multiply(list(each["bounding_box"].values()), size), each["confidence"], each["label_id"]]
        for each in found
    ]
    return np.reshape(rows, (-1, 6))
