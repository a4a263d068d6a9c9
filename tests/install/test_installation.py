"""The files that `meson install` installs."""

import json
import re
import subprocess

import pytest
from commands import output_of
from readme_pipeline import check_readme_pipeline


@pytest.fixture
def command(installed):
    return installed.prefix / "bin/ocellus"


def test_the_installed_command_runs_the_readme_pipeline(command, clips, tmp_path):
    check_readme_pipeline(command, clips, tmp_path)


def test_gstreamer_loads_the_plugin(installed):
    details = output_of("gst-inspect-1.0", "ocellusdetect", env=installed.environment)
    assert str(installed.libraries / "gstreamer-1.0/libgstocellus.so") in details


def test_headers_include_only_each_other_the_standard_library_and_gstreamer(installed):
    folder = installed.prefix / "include"
    headers = list(folder.rglob("*.h*"))
    assert folder / "ocellus/runtime.hpp" in headers
    for header in headers:
        for name in re.findall(r'#include [<"](.*)[>"]', header.read_text()):
            is_standard = re.fullmatch(r"[a-z_]+|std\w+\.h", name)
            is_opencl_interop = (header.name, name) == ("opencl.hpp", "CL/cl.h")
            assert is_standard or name.startswith("gst/") or is_opencl_interop or (folder / name).exists()


@pytest.mark.parametrize(
    ("library", "public", "internal"),
    [
        (
            "libocellus-runtime.so.0",
            "ocellus::Core::Core()",
            r"::(ir|onnx_format|combined|op::Convolution)::",
        ),
        (
            "libocellus.so.0",
            "ocellus::find_results[abi:layout2](_GstBuffer*)",
            r"::(BoxDecoder|AsyncDriver|RunningSource)::",
        ),
        ("gstreamer-1.0/libgstocellus.so", "gst_plugin_ocellus_register", "ocellus::"),
    ],
)
def test_libraries_hide_their_internals(installed, library, public, internal):
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", installed.libraries / library)
    symbols = [line.split(" ", 2)[2] for line in listing.splitlines()]
    assert public in symbols
    assert [
        name for name in symbols if "ocellus" not in name or re.search(internal, name.split("(")[0])
    ] == []


def test_the_runtime_needs_no_media_library(installed):
    assert not re.search("gst|glib|opencv", output_of("ldd", installed.libraries / "libocellus-runtime.so"))
    flags = output_of("pkg-config", "--static", "--libs", "ocellus-runtime", env=installed.environment)
    assert re.findall(r"(?<!\S)-l\S+", flags) == ["-locellus-runtime"]


def test_the_plugin_and_its_libraries_are_under_15_mb(installed, tmp_path):
    for library in ["libocellus-runtime.so", "libocellus.so", "gstreamer-1.0/libgstocellus.so"]:
        output_of("strip", "-o", tmp_path / library.replace("/", "-"), installed.libraries / library)
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 15e6


def test_the_manual_page_has_every_option(installed, command):
    page = subprocess.run(
        ["man", "--warnings", "--local-file", installed.prefix / "share/man/man1/ocellus.1"],
        env={"PATH": installed.environment["PATH"], "MANWIDTH": "200"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert page.stderr == ""
    for name in [
        "run",
        "check",
        "capacity",
        "detect",
        "eval",
        "inspect",
        "infer",
        "bench",
        "convert",
        "devices",
    ]:
        section = page.stdout.split(f"\n   ocellus {name}")[1].split("\n   ocellus ")[0]
        for option in set(re.findall(r"^  (--[\w-]+)", output_of(command, name, "--help"), re.MULTILINE)):
            assert option in section


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("ocellus in", ["init", "inspect", "infer"]),
        ("ocellus models ", ["list", "pull"]),
        ("ocellus models pull y", ["yolox-nano", "yolox-s", "yolox-tiny", "yunet", "yard.onnx"]),
        ("ocellus run site.yaml --s", ["--source", "--shard"]),
        ("ocellus bench yunet --device R", ["REFERENCE"]),
        ("ocellus bench --threads ", []),
        ("ocellus run y", []),
    ],
)
def test_bash_completes(installed, tmp_path, line, expected):
    """When the list is empty, bash falls back to completing file names."""
    (tmp_path / "yard.onnx").touch()
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _ocellus ocellus "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = installed.prefix / "share/bash-completion/completions/ocellus.bash"
    assert output_of("bash", "-c", script, completion, *line.split(" "), cwd=tmp_path).split() == expected


def test_installed_schema_and_cards_match_the_command(installed, command):
    data = installed.prefix / "share/ocellus"
    assert json.loads((data / "pipeline.schema.json").read_text()) == json.loads(output_of(command, "schema"))
    listed = output_of(command, "models", "list")
    cards = sorted(card.stem for card in (data / "zoo").iterdir())
    assert cards == sorted(re.findall(r"^[a-z][\w-]*", listed, re.MULTILINE))
    assert "blobs" in output_of(command, "inspect", data / "zoo/motion.yaml")
