"""The examples of README.md, docs/python.md and docs/embedding.md, as checks of any kind of installation."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

ROOT = Path(__file__).parents[2]
BOX = "[[32. 32. 96. 96.]]"

# The fragments of embedding.md are the body of this program. `mat` has what they use of a cv::Mat.
FRAGMENTS = """
#include <cstdio>
#include <ocellus/detector.hpp>
#include <ocellus/tracker.hpp>

int main() {
  static unsigned char pixels[128 * 128 * 3];
  const struct { int cols, rows; unsigned char* data; std::size_t step; } mat{128, 128, pixels, 128 * 3};
  %s
}
"""


def blocks_of(page, language, heading=None):
    text = (ROOT / page).read_text()
    if heading:
        text = text.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def clean_environment(folder, **variables):
    """Nothing in it points at a build folder."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("GST_", "PYTHON", "LD_LIBRARY"))}
    kept |= {"GST_REGISTRY": folder.parent / "manual-registry.bin", "CCACHE_BASEDIR": folder.parent}
    return {name: str(value) for name, value in (kept | variables).items()}


def call(*words, **options):
    done = subprocess.run(
        [*map(str, words)], capture_output=True, text=True, timeout=3600, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def write_inputs(folder, clips):
    """best.onnx is in the form that Ultralytics exports, and always finds a person in the middle."""
    rows = np.zeros((1, 6, 84), np.float32)
    rows[0, :, 0] = [32, 32, 32, 32, 0.9, 0]
    nodes = [
        helper.make_node("ReduceMin", ["images"], ["least"], keepdims=0),
        helper.make_node("Sub", ["least", "least"], ["zero"]),
        helper.make_node("Add", ["rows", "zero"], ["output0"]),
    ]
    graph = helper.make_graph(
        nodes,
        "best",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 64, 64])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, rows.shape)],
        [numpy_helper.from_array(rows, "rows")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    names = "{0: 'person', 1: 'car'}"
    helper.set_model_props(model, {"task": "detect", "stride": "32", "imgsz": "[64, 64]", "names": names})
    folder.mkdir(exist_ok=True)
    onnx.save(model, folder / "best.onnx")
    Image.new("RGB", (128, 128)).save(folder / "street.jpg")
    shutil.copy(clips / "square.mp4", folder / "street.mp4")
    (folder / "site.yaml").write_text(blocks_of("docs/python.md", "yaml")[0])


def borrowed_packages(folder, *packages):
    """Returns a folder for PYTHONPATH with only these packages, such as the `gi` of Debian's Python."""
    (folder / "borrowed").mkdir(parents=True)
    for package in map(Path, packages):
        (folder / "borrowed" / package.name).symlink_to(package)
    return folder / "borrowed"


def check_python_examples(python, folder, clips, environment, home):
    """`home` is the folder under which the package is installed."""
    write_inputs(folder, clips)
    [readme] = blocks_of("README.md", "python")
    assert len(readme.splitlines()) == 3
    done = call(python, "-c", f"{readme}print(ocellus.__file__)", cwd=folder, env=environment)
    assert done.stdout.startswith(f"{BOX} [0.9] [0]\n{home}/")

    (folder / "manual.py").write_text("\n".join(blocks_of("docs/python.md", "python")))
    done = call(python, "-X", "faulthandler", "manual.py", cwd=folder, env=environment)
    assert BOX in done.stdout
    assert "motion 1 went in\n{'motion': (1, 0)}\n" in done.stdout
    assert "gate 25 motion 1 Box(" in done.stdout
    assert done.stderr == ""


def build_with_cmake(source, build, prefix, environment):
    call("cmake", "-S", source, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", env=environment)
    assert f"Ocellus_DIR:PATH={prefix}/" in (build / "CMakeCache.txt").read_text()
    call("cmake", "--build", build, env=environment)


def check_cmake_project(prefix, folder, clips, environment):
    """Builds the manual's fragments on images with the manual's CMake project."""
    write_inputs(folder, clips)
    headings = ["Running a model on images", "Tracking and counting in your own loop"]
    body = "\n".join(block for name in headings for block in blocks_of("docs/embedding.md", "cpp", name))
    (folder / "main.cpp").write_text(FRAGMENTS % body)
    (folder / "CMakeLists.txt").write_text(blocks_of("docs/embedding.md", "cmake")[0])
    build_with_cmake(folder, folder / "build", prefix, environment)
    # The person stands in the lower 60% of the picture.
    assert call(folder / "build/app", cwd=folder, env=environment).stdout == "person\nenter\n"
