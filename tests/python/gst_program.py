"""A PyGObject program that prints the right edges of moving objects, before and after a 2x upscale."""

import json
import sys
from pathlib import Path

import gi

import ocellus

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402


def edges(buffer):
    return [found.box.x1 for found in ocellus.find_results(buffer).objects]


Gst.init(None)
ocellus.register_elements()
assert ocellus.find_results(Gst.Buffer.new()) is None
pipeline = Gst.parse_launch(
    f'filesrc location="{sys.argv[1]}" ! decodebin ! ocellusdetect name=detect model=motion ! videoscale'
    " ! video/x-raw,width=320,height=240 ! appsink name=sink sync=false"
)
seen = {"probe": [], "appsink": []}
pipeline.get_by_name("detect").get_static_pad("src").add_probe(
    Gst.PadProbeType.BUFFER,
    lambda pad, info: seen["probe"].append(edges(info.get_buffer())) or Gst.PadProbeReturn.OK,
)
pipeline.set_state(Gst.State.PLAYING)
while sample := pipeline.get_by_name("sink").emit("try-pull-sample", 120 * Gst.SECOND):
    seen["appsink"].append(edges(sample.get_buffer()))
pipeline.set_state(Gst.State.NULL)

mapped = Path("/proc/self/maps").read_text().splitlines()
seen["libraries"] = [*{line.split(maxsplit=5)[5] for line in mapped if "/libocellus.so" in line}]
print(json.dumps(seen))
