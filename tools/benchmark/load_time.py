"""Times reading and compiling chains of layers, to show that the cost is linear in the node count.

usage: load_time.py OCELLUS
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper


def chain(count: int) -> onnx.ModelProto:
    """Residual blocks of four nodes, each with weights of its own."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for i in range(0, count, 4):
        weights.append(numpy_helper.from_array(random.normal(0, 0.01, (8, 8, 1, 1)).astype("f"), f"w{i}"))
        nodes += [
            helper.make_node("Conv", [f"t{i}", f"w{i}"], [f"t{i + 1}"]),
            helper.make_node("Relu", [f"t{i + 1}"], [f"t{i + 2}"]),
            helper.make_node("Add", [f"t{i + 2}", f"t{i}"], [f"t{i + 3}"]),
            helper.make_node("Transpose", [f"t{i + 3}"], [f"t{i + 4}"], perm=[0, 1, 3, 2]),
        ]
    first, last = (
        helper.make_tensor_value_info(f"t{i}", onnx.TensorProto.FLOAT, [1, 8, 4, 4]) for i in (0, count)
    )
    graph = helper.make_graph(nodes, "chain", [first], [last], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def load_ms(ocellus: str, model: Path) -> float:
    command = [ocellus, "bench", str(model), "--seconds", "0.01", "--json"]
    return min(json.loads(subprocess.check_output(command))["load_ms"] for _ in range(3))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ocellus = sys.argv[1]
    print("nodes   ONNX ms   IR ms")
    with tempfile.TemporaryDirectory() as folder:
        source, converted = Path(folder) / "chain.onnx", Path(folder) / "chain.xml"
        for count in (1_000, 10_000):
            onnx.save(chain(count), source)
            subprocess.run([ocellus, "convert", source, converted], check=True, capture_output=True)
            print(f"{count:5} {load_ms(ocellus, source):9.0f} {load_ms(ocellus, converted):7.0f}")


if __name__ == "__main__":
    main()
