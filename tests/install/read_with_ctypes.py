"""Prints each frame's first object, with nothing but ctypes. usage: read_with_ctypes.py PREFIX ELEMENTS"""

import json
import re
import sys
from ctypes import CDLL, Structure, c_bool, c_char_p, c_float, c_int, c_void_p, string_at
from pathlib import Path

NULL_STATE, PLAYING = 1, 4


class Box(Structure):
    _fields_ = tuple((name, c_float) for name in ["x", "y", "width", "height"])


KINDS = {"OcellusBox": Box, "float": c_float, "bool": c_bool, "int": c_int}


def call(library, name, *arguments, returns=c_void_p):
    """Calls a C function. Integers are passed as pointer-sized values."""
    function = getattr(library, name)
    function.restype = returns
    return function(*(c_void_p(each) if isinstance(each, int) else each for each in arguments))


prefix = Path(sys.argv[1])
ocellus = CDLL(next(prefix.rglob("libocellus.so")))
gst = CDLL("libgstapp-1.0.so.0")

# Check that every function in the header is exported and accepts NULL.
header = (prefix / "include/ocellus/results.h").read_text()
declared = re.findall(r"OCELLUS_API (.+) (ocellus_\w+)\(", header)
assert len(declared) == header.count("OCELLUS_API")
for kind, name in declared:
    nothing = call(ocellus, name, None, None, returns=KINDS.get(kind, c_void_p))
    assert not (nothing.width if kind == "OcellusBox" else nothing), name

call(gst, "gst_init", None, None)
pipeline = call(gst, "gst_parse_launch", f"{sys.argv[2]} ! appsink name=sink sync=false".encode(), None)
sink = call(gst, "gst_bin_get_by_name", pipeline, b"sink")
call(gst, "gst_element_set_state", pipeline, PLAYING)
while sample := call(gst, "gst_app_sink_pull_sample", sink):
    results = call(ocellus, "ocellus_find_results", call(gst, "gst_sample_get_buffer", sample))
    first = call(ocellus, "ocellus_results_object", results, 0)
    box = call(ocellus, "ocellus_object_box", first, returns=Box)
    text = call(ocellus, "ocellus_results_to_json", results, -1)
    line = {
        "label": call(ocellus, "ocellus_object_label", first, returns=c_char_p).decode(),
        "box": [box.x, box.y, box.width, box.height],
        "json": json.loads(string_at(text)),
    }
    print(json.dumps(line))
    call(gst, "free", text)
    call(gst, "gst_mini_object_unref", sample)
call(gst, "gst_element_set_state", pipeline, NULL_STATE)
