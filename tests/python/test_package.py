"""The package as a whole: its stubs, its page of the manual, NumPy 1, and its wheel."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from python_support import HERE, ROOT, debian_package, finish, start_python
from scripted_detector import grey_picture, scripted_detector

import ocellus as oc


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def test_the_stubs_match_the_module(tmp_path):
    finish(start_python("-m", "mypy.stubtest", "ocellus", cwd=tmp_path))


def test_the_stubs_name_the_arguments_as_the_module_does():
    """stubtest cannot read pybind11's signatures, which are only in its docstrings."""
    stubs = ast.parse((ROOT / "python/ocellus/_native.pyi").read_text())
    compared = 0
    for kind in (item for item in stubs.body if isinstance(item, ast.ClassDef) and item.name[0] != "_"):
        for method in (item for item in kind.body if isinstance(item, ast.FunctionDef)):
            bound = getattr(getattr(oc._native, kind.name), method.name)
            if not isinstance(bound, property):
                signatures = re.findall(rf"{method.name}\((self: .*)", bound.__doc__)
                names = [re.findall(r"(?!arg\d|self)\b(\w+): ", signature) for signature in signatures]
                assert [x.arg for x in method.args.args + method.args.kwonlyargs if x.arg != "self"] in names
                compared += 1
    assert compared > 50


def test_the_manuals_examples_run(ocellus, clips):
    model = scripted_detector(ocellus, [[(0, 0.9, 32, 32, 64, 64)]], ["person", "car"], "best")
    shutil.move(ocellus.folder / model, ocellus.folder / "model.yaml")
    grey_picture(ocellus, "street.jpg", 0)
    ocellus.write("site.yaml", blocks_of("docs/python.md", "yaml")[0])
    shutil.copy(clips / "square.mp4", ocellus.folder / "street.mp4")
    program = ocellus.write("manual.py", "\n".join(blocks_of("docs/python.md", "python")))
    done = finish(start_python(program, cwd=ocellus.folder, path=[debian_package("gi", ocellus.folder)]))
    assert "[[32. 32. 96. 96.]]" in done.stdout
    assert "gate 25 motion 1 Box(" in done.stdout
    assert done.stderr == ""


@pytest.mark.long
def test_the_suite_passes_under_numpy_1(tmp_path):
    assert np.__version__.startswith("2.")
    path = [debian_package("numpy", tmp_path)]
    assert finish(start_python("-c", "import numpy; print(numpy.__version__)", path=path)).stdout[:2] == "1."
    others = [file for file in HERE.glob("test_*.py") if file.name != "test_package.py"]
    # The long test needs supervision, whose dependencies are built for NumPy 2.
    command = ["-m", "pytest", "--quiet", "-m", "not long", *others]
    print(finish(start_python(*command, path=path), timeout=1200).stdout)


@pytest.mark.long
def test_a_pip_installation_runs_the_readme_pipeline(ocellus, clips, data):
    """pip builds the last commit, so uncommitted changes are not tested."""
    folder, venv = ocellus.folder, ocellus.folder / "venv"
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("GST_", "PYTHON", "LD_LIBRARY"))}
    environment |= {"PATH": f"{venv}/bin:/usr/bin:/bin", "GST_REGISTRY": str(folder / "registry.bin")}

    def call(*words, **more):
        options = {"cwd": folder, "env": environment | more, "capture_output": True, "text": True}
        done = subprocess.run([*map(str, words)], timeout=3600, check=False, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    call(sys.executable, "-m", "venv", venv)
    # Use the same flags and relative paths as the ordinary build, so that ccache can reuse its objects.
    werror = "-Werror" in (ROOT / "build/compile_commands.json").read_text()
    settings = f"--config-settings=setup-args=-Dwerror={str(werror).lower()}"
    call("pip", "install", settings, f"git+file://{ROOT}", TMPDIR=str(folder), CCACHE_BASEDIR=str(folder))

    ocellus.write("site.yaml", blocks_of("README.md", "yaml")[0])
    clip = cv2.VideoCapture(str(data / "clips/vtest.avi"))
    opening = cv2.VideoWriter(str(folder / "people.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (768, 576))
    for _ in range(30):
        opening.write(clip.read()[1])
    opening.release()
    sources = {"gate": "people.avi", "yard": str(clips / "square.mp4")}
    program = f"""import ast
import json, ocellus
frames = ocellus.run("site.yaml", {sources})
print(json.dumps([[f.stream, o.label, o.track_id] for f in frames for o in f.objects]))"""
    assert ["gate", "person", 1] in json.loads(call("python", "-c", program))
    by_module = ocellus.lines("out/gate.jsonl")
    assert len(ocellus.frames("out/yard.mp4")) == 40

    shutil.rmtree(folder / "out")
    assert call("ocellus", "--version") == f"ocellus {oc.__version__}\n"
    call("ocellus", "run", "site.yaml", *(f"--source={name}={path}" for name, path in sources.items()))
    assert ocellus.lines("out/gate.jsonl") == by_module
    assert len(ocellus.frames("out/gate.mp4")) == 30

    gi = str(debian_package("gi", folder))
    seen = json.loads(call("python", HERE / "gst_program.py", clips / "square.avi", PYTHONPATH=gi))
    assert seen["probe"][25] == pytest.approx([80], abs=3)
    [library] = seen["libraries"]
    assert library.startswith(str(venv))
    assert {"py.typed", "_native.pyi"} <= {file.name for file in venv.glob("lib/*/site-packages/ocellus/*")}
