"""Models of a few ops, whose results can be worked out by hand."""

import numpy as np
from python_support import onnx_file


def card(folder, name, body, decoder, reading="resize: stretch"):
    (folder / f"{name}.onnx").write_bytes(
        onnx_file(f"model (float[n, 3, 32, 64] x) => (float[] y) {{ {body} }}")
    )
    path = folder / f"{name}.yaml"
    path.write_text(f"model: {name}.onnx\ninput: {{color: RGB, scale: 255, {reading}}}\ndecoder: {decoder}")
    return path


def picture(x=8):
    """A red square at x, and a blue one."""
    image = np.zeros((32, 64, 3), np.uint8)
    image[4:12, x : x + 8, 0] = image[20:28, 40:48, 2] = 255
    return image
