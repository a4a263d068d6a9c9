"""What was written for a release keeps working. A release's folder is never edited; a new one is added."""

import json
import os
import re
import shutil
from pathlib import Path
from types import ModuleType

import pytest
from commands import output_of

import ocellus as module

RELEASES = sorted(folder.parent for folder in Path(__file__).parent.glob("*/names.txt"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def flags_of(*call):
    """Each command under this one, with its options."""
    options, _, commands = output_of(os.environ["OCELLUS"], *call, "--help").partition("Subcommands:")
    yield from (
        " ".join(["flag", *call, flag]) for flag in re.findall(r"^  (?:-h,)?(--[\w-]+)", options, re.M)
    )
    for name in re.findall(r"^  (\w+)", commands, re.M):
        yield from flags_of(*call, name)


def keys_of(schema, path):
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from keys_of(inner, f"{path}.{key}")
    for inner in [*schema.get("anyOf", []), schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(inner, dict):
            yield from keys_of(inner, path)


def python_names_of(owner, path):
    for name in getattr(owner, "__all__", None) or [name for name in dir(owner) if name[0] != "_"]:
        yield f"python {path}.{name}"
        inner = getattr(owner, name)
        if isinstance(inner, type):
            members = {*vars(inner), *getattr(inner, "__annotations__", [])}
            yield from (f"python {path}.{name}.{member}" for member in members if member[0] != "_")
        elif isinstance(inner, ModuleType):
            yield from python_names_of(inner, f"{path}.{name}")


def public_names():
    schema = json.loads(output_of(os.environ["OCELLUS"], "schema"))
    names = {*flags_of(), *keys_of(schema, "key "), *keys_of(schema["definitions"]["step"], "step ")}
    for element in re.findall(r"^  (ocellus\w+):", output_of("gst-inspect-1.0", "ocellus"), re.M):
        properties = output_of("gst-inspect-1.0", element).split("Element Properties:")[1]
        names |= {f"property {element} {name}" for name in re.findall(r"^  ([a-z-]+) *:", properties, re.M)}
    names |= set(python_names_of(module, "ocellus"))
    library = Path(os.environ["OCELLUS"]).parents[1] / "libocellus.so"
    return names | {f"c {name}" for name in re.findall(r" T (ocellus_\w+)", output_of("nm", "-D", library))}


def test_no_name_has_gone(release):
    """names.txt is what public_names() gave at that release."""
    assert set((release / "names.txt").read_text().splitlines()) - public_names() == set()


def test_its_pipeline_and_card_open(ocellus, release):
    folder = shutil.copytree(release, ocellus.folder / "site")
    assert "2 sources, 4 steps, 6 outputs" in ocellus("check", folder / "site.yaml").stdout


def replayed(ocellus, results, *steps):
    pattern = "videotestsrc num-buffers=2 ! video/x-raw,width=200,height=100,framerate=10/1"
    site = {
        "version": 1,
        "sources": {"gate": {"gst": pattern}},
        "pipeline": [{"import": {"file": str(results)}}, *steps],
        "outputs": [{"json": "again.jsonl"}],
    }
    ocellus("run", ocellus.write("replay.yaml", json.dumps(site)))
    return ocellus.lines("again.jsonl")


def test_its_results_replay_whole(ocellus, release):
    lines = replayed(ocellus, release / "results.jsonl")
    # An event that was written without an id gets one.
    assert all(event.pop("event_id") for line in lines for event in line.get("events", []))
    assert lines == ocellus.lines(release / "results.jsonl")


def test_its_results_can_be_counted_again(ocellus, release):
    door = {"zones": {"lines": {"door": [[0, 0.1], [1, 0.1]]}}}
    first, _ = replayed(ocellus, release / "results.jsonl", door)
    assert [(zone["name"], zone["in"]) for zone in first["zones"]] == [("bay", 4), ("door", 0)]
    assert "events" not in first
    assert first["objects"][0]["dwell"] == {"bay": 12.5}
