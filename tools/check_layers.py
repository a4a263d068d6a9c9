"""Checks that each folder includes only the folders below it, as docs/architecture.md lists them.

usage: check_layers.py FILE...
"""

import re
import sys
from pathlib import Path

# From the bottom up. Folders on one line are siblings, which may not include each other. A subfolder belongs
# to its parent unless it is listed, or the parent is followed by /*.
LAYERS = """
include
runtime/core
runtime/graph
runtime/ops
runtime/passes runtime/prepost runtime/formats
runtime/execution
runtime/devices/lowering
runtime/devices/*
runtime/devices
runtime/incremental runtime/quantizer
runtime/serving
models/support
models/results
models/cards
models/decoders models/zoo
models
elements/support
elements/meta
elements/base
elements/inference elements/packets
elements/*
elements
pipeline/config
pipeline/build
pipeline/outputs
pipeline/supervise
pipeline/api pipeline/http pipeline/images
python tools
examples tests
"""
LEVELS = {Path(name): level for level, line in enumerate(LAYERS.splitlines()) for name in line.split()}
INCLUDE = re.compile(r'^#include (?:"(?!ocellus/)(.+/.+)"|<(gst/.+)>)', re.MULTILINE)
WITHOUT_GSTREAMER = ("runtime", "models")


def layer_of(file: Path) -> tuple[Path, int]:
    for folder in file.parents:
        for name in (folder, folder.parent / "*"):
            if name in LEVELS:
                return folder, LEVELS[name]
    sys.exit(f"{file}: add its folder to LAYERS in {__file__}")


def violations(file: Path) -> list[str]:
    folder, level = layer_of(file)
    found = []
    for ours, gstreamer in INCLUDE.findall(file.read_text()):
        if gstreamer and file.parts[0] in WITHOUT_GSTREAMER:
            found.append(f"{file}: includes {gstreamer}, but {file.parts[0]}/ does not use GStreamer")
        if ours and Path(ours).parts[0] != "hwy":
            other, other_level = layer_of(Path(ours))
            if other != folder and other_level >= level:
                found.append(f"{file}: includes {ours}, but {other}/ is not below {folder}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in violations(Path(name))) or None)
