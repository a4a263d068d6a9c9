"""tools/check_layers.py, on a small tree of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "tools/check_layers.py"


@pytest.mark.parametrize(
    ("file", "header", "problem"),
    [
        ("elements/redact/a.cpp", '"elements/support/video/canvas.hpp"', ""),
        ("elements/redact/a.cpp", '"elements/redact/b.hpp"', ""),
        ("runtime/devices/cpu/layers/a.cpp", '"runtime/devices/cpu/kernels/b.hpp"', ""),
        (
            "elements/redact/a.cpp",
            '"elements/overlay/b.hpp"',
            "elements/overlay/ is not below elements/redact/",
        ),
        ("runtime/devices/opencl/layers/a.cpp", '"runtime/devices/cpu/b.hpp"', "runtime/devices/cpu/ is not"),
        ("models/cards/a.hpp", '"models/resolve.hpp"', "models/ is not below models/cards/"),
        ("runtime/core/a.cpp", "<gst/gst.h>", "does not use GStreamer"),
        ("pipeline/new/a.cpp", "<string>", "add its folder"),
    ],
)
def test_a_folder_includes_only_those_below_it(tmp_path, file, header, problem):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {header}\n")
    done = subprocess.run([sys.executable, CHECK, file], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == bool(problem)
    assert problem in done.stderr
