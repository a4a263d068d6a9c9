"""The README's example pipeline, as a smoke test for every kind of installation."""

import json
import os

import cv2
from commands import output_of

SITE = """
version: 1
sources: {yard: '%s'}
pipeline:
  - detect: {model: motion}
  - track
outputs:
  - json: out/{stream}.jsonl
  - video: out/{stream}.mp4
"""


def check_readme_pipeline(command, clips, folder, **variables):
    """Runs the pipeline with nothing in the environment that points at a build folder, and checks it."""
    (folder / "site.yaml").write_text(SITE % (clips / "square.mp4"))
    output_of(command, "run", "site.yaml", cwd=folder, env={"PATH": os.defpath, "HOME": folder, **variables})
    lines = [json.loads(line) for line in (folder / "out/yard.jsonl").read_text().splitlines()]
    (square,) = next(line["objects"] for line in lines if line["frame"] == 30)
    # In that frame the square spans x = 76 to 100 and y = 48 to 72.
    assert square["x"] < 88 < square["x"] + square["w"]
    assert square["y"] < 60 < square["y"] + square["h"]
    assert square["id"] == 1
    assert cv2.VideoCapture(str(folder / "out/yard.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 40
