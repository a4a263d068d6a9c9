"""A detector that finds what a test tells it to. A picture's shade of grey chooses which list it gives."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

SIDE = 128


def scripted_detector(ocellus, found, labels=("cat", "dog"), name="scripted"):
    """Returns a card. found[shade] has rows of class, confidence, x, y, w and h, in a square of SIDE."""
    table = np.zeros((len(found), 1, max(map(len, found)) + 1, 7), np.float32)
    for shade, rows in enumerate(found):
        for index, (label, confidence, x, y, w, h) in enumerate(rows):
            table[shade, 0, index] = [0, label, confidence, *np.divide([x, y, x + w, y + h], SIDE)]
    nodes = [
        helper.make_node("ReduceMean", ["x"], ["mean"], axes=[1, 2, 3], keepdims=0),
        helper.make_node("Round", ["mean"], ["rounded"]),
        helper.make_node("Cast", ["rounded"], ["shade"], to=TensorProto.INT64),
        helper.make_node("Gather", ["table", "shade"], ["rows"]),
    ]
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 4, 4])],
        [helper.make_tensor_value_info("rows", TensorProto.FLOAT, [1, *table.shape[1:]])],
        [numpy_helper.from_array(table, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)])
    card = {
        "model": ocellus.write(f"{name}.onnx", model.SerializeToString()),
        "input": {"color": "RGB", "resize": "stretch", "mean": 0, "scale": 1},
        "decoder": {"type": "ssd", **({"labels": list(labels)} if labels else {})},
    }
    return ocellus.write(f"{name}.yaml", json.dumps(card))


def grey_picture(ocellus, name, shade, size=(SIDE, SIDE), **options):
    path = ocellus.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (shade,) * 3).save(path, **options)
    return name
