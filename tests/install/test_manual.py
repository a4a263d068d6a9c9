"""The manual's examples, and the CMake package, with a copy that `meson install` has installed."""

import subprocess
import sys
from pathlib import Path

import pytest
from manual_examples import (
    ROOT,
    borrowed_packages,
    build_with_cmake,
    call,
    check_cmake_project,
    check_python_examples,
    clean_environment,
)

DEBIAN_GI = Path("/usr/lib/python3/dist-packages/gi")


@pytest.mark.skipif(not DEBIAN_GI.is_dir(), reason="Debian's python3-gi is not installed")
def test_the_python_examples_run(installed, clips, tmp_path):
    packages = next(installed.root.rglob("ocellus/_native.pyi")).parents[1]
    environment = clean_environment(
        tmp_path,
        PYTHONPATH=f"{packages}:{borrowed_packages(tmp_path, DEBIAN_GI)}",
        LD_LIBRARY_PATH=installed.libraries,
    )
    check_python_examples(sys.executable, tmp_path, clips, environment, packages)


def test_the_cmake_project_runs(installed, clips, tmp_path):
    check_cmake_project(installed.prefix, tmp_path, clips, clean_environment(tmp_path))


@pytest.mark.long
def test_the_examples_build_with_cmake(installed, tmp_path):
    build_with_cmake(ROOT / "examples", tmp_path / "build", installed.prefix, clean_environment(tmp_path))
    assert "libgst" in call("ldd", tmp_path / "build/count").stdout
    assert "libgst" not in call("ldd", tmp_path / "build/runtime").stdout


@pytest.mark.parametrize(
    ("wanted", "has_gstreamer", "said"),
    [
        ("0.1 COMPONENTS runtime", False, "found Ocellus::runtime\n"),
        ("", False, "Ocellus needs pkg-config"),
        ("0.1...<9", True, "found Ocellus::runtime;Ocellus::ocellus\n"),
        ("COMPONENTS ocellus python", True, "found python"),
        ("99", True, "considered but not accepted"),
    ],
)
def test_cmake_finds_versions_and_components(installed, tmp_path, wanted, has_gstreamer, said):
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.19)
        project(app NONE)
        find_package(Ocellus {wanted} REQUIRED)
        get_directory_property(targets IMPORTED_TARGETS)
        list(FILTER targets INCLUDE REGEX "^Ocellus")
        message("found ${{targets}}")""")
    hidden = {} if has_gstreamer else {"PKG_CONFIG_LIBDIR": tmp_path}
    done = subprocess.run(
        ["cmake", "-GNinja", f"-DOcellus_DIR={installed.libraries}/cmake/Ocellus", "."],
        cwd=tmp_path,
        env=clean_environment(tmp_path, **hidden),
        capture_output=True,
        text=True,
        check=False,
    )
    assert said in done.stderr
    assert (done.returncode == 0) == said.startswith("found Ocellus")
