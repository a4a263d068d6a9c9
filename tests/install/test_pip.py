"""Installing with pip, in a new virtual environment outside the checkout."""

import contextlib
import json
import os
import pty
import shutil
import sys
from pathlib import Path

import cv2
import pytest
from manual_examples import ROOT, blocks_of, borrowed_packages, call, check_python_examples, clean_environment

from ocellus import __version__

pytestmark = pytest.mark.long


def on_a_terminal(words, folder, environment):
    """Runs a command with a terminal of its own, and returns what that shows."""
    process, terminal = pty.fork()
    if process == 0:
        try:
            os.chdir(folder)
            os.execve(words[0], words, environment)
        finally:
            os._exit(127)
    shown = b""
    with os.fdopen(terminal, "rb", buffering=0) as screen, contextlib.suppress(OSError):  # EIO is its end.
        while more := screen.read(65536):
            shown += more
    text = shown.decode(errors="replace")
    assert os.waitpid(process, 0)[1] == 0, text
    return text


def test_a_pip_installation_runs_the_examples_and_the_readme_pipeline(ocellus, clips, data):
    """pip builds the last commit, so uncommitted changes are not tested."""
    folder, venv = ocellus.folder, ocellus.folder / "venv"
    environment = clean_environment(folder, PATH=f"{venv}/bin:/usr/bin:/bin", TERM="xterm")

    def output(*words, **more):
        return call(*words, cwd=folder, env=environment | more).stdout

    output(sys.executable, "-m", "venv", venv)
    # Use the same flags and relative paths as the ordinary build, so that ccache can reuse its objects.
    werror = "-Werror" in (Path(os.environ["OCELLUS"]).parents[1] / "compile_commands.json").read_text()
    settings = f"--config-settings=setup-args=-Dwerror={str(werror).lower()}"
    shown = on_a_terminal(
        [f"{venv}/bin/pip", "install", settings, f"git+file://{ROOT}"],
        folder,
        environment | {"TMPDIR": str(folder), "CCACHE_BASEDIR": str(folder)},
    )
    assert shown.index("Building wheel for ocellus") < shown.index("Compiling Ocellus")

    extras = borrowed_packages(folder, "/usr/lib/python3/dist-packages/gi", Path(cv2.__file__).parent)
    with_extras = environment | {"PYTHONPATH": str(extras)}
    check_python_examples(venv / "bin/python", folder / "manual", clips, with_extras, venv)

    ocellus.write("site.yaml", blocks_of("README.md", "yaml")[0])
    clip = cv2.VideoCapture(str(data / "clips/vtest.avi"))
    opening = cv2.VideoWriter(str(folder / "people.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (768, 576))
    for _ in range(30):
        opening.write(clip.read()[1])
    opening.release()
    sources = {"gate": "people.avi", "yard": str(clips / "square.mp4")}
    program = f"""import json, ocellus
frames = ocellus.run("site.yaml", {sources})
print(json.dumps([[f.stream, o.label, o.track_id] for f in frames for o in f.objects]))"""
    assert ["gate", "person", 1] in json.loads(output("python", "-c", program))
    by_module = ocellus.lines("out/gate.jsonl")
    assert len(ocellus.frames("out/yard.mp4")) == 40

    shutil.rmtree(folder / "out")
    assert output("ocellus", "--version") == f"ocellus {__version__}\n"
    output("ocellus", "run", "site.yaml", *(f"--source={name}={path}" for name, path in sources.items()))
    assert ocellus.lines("out/gate.jsonl") == by_module
    assert len(ocellus.frames("out/gate.mp4")) == 30

    program = ROOT / "tests/python/gst_program.py"
    seen = json.loads(output("python", program, clips / "square.avi", PYTHONPATH=str(extras)))
    assert seen["probe"][25] == pytest.approx([80], abs=3)
    [library] = seen["libraries"]
    assert library.startswith(str(venv))
    assert {"py.typed", "_native.pyi"} <= {file.name for file in venv.glob("lib/*/site-packages/ocellus/*")}
