"""The other ways to build: as Debian packages, and inside another Meson project."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import pytest
from commands import output_of
from manual_examples import borrowed_packages, check_cmake_project, check_python_examples, clean_environment
from readme_pipeline import check_readme_pipeline

pytestmark = pytest.mark.long
ROOT = Path(__file__).parents[2]

HOST = """
project('host', 'cpp', default_options: ['cpp_std=c++20'])
subproject('ocellus')
executable('runtime', 'runtime.cpp', dependencies: dependency('ocellus-runtime'))
executable('callback', 'callback.cpp', dependencies: dependency('ocellus'))
"""


def test_the_debian_packages_run_the_examples_and_the_readme_pipeline(clips, tmp_path):
    # The packages are stripped, and the debug information would take a third of the build's time.
    unused = {"DEB_CXXFLAGS_STRIP": "-g", "DEB_BUILD_OPTIONS": "noautodbgsym"}
    # Debian's tools must use Debian's Python and its packages.
    environment = clean_environment(tmp_path, OUT=tmp_path, PATH="/usr/sbin:/usr/bin:/sbin:/bin", **unused)
    check_debian_packages(output_of(ROOT / "tools/package", env=environment).split(), clips, tmp_path)


def check_debian_packages(packages, clips, tmp_path):
    root = tmp_path / "root"
    for package in packages:
        output_of("dpkg-deb", "--extract", package, root)
    libraries = next(root.rglob("libocellus.so")).parent
    check_readme_pipeline(root / "usr/bin/ocellus", clips, tmp_path, LD_LIBRARY_PATH=libraries)
    depends = {Path(x).name.split("_")[0]: output_of("dpkg-deb", "--field", x, "Depends") for x in packages}
    assert "gstreamer" not in depends["libocellus-runtime0"]
    assert all(
        name in depends["python3-ocellus"] for name in ["python3 (<< ", "python3-numpy", "libocellus0"]
    )

    environment = clean_environment(tmp_path, LD_LIBRARY_PATH=libraries)
    check_cmake_project(root / "usr", tmp_path / "cmake", clips, environment)
    flags = output_of("pkg-config", "--variable=includedir", libraries / "pkgconfig/ocellus.pc")
    assert Path(flags.strip()).resolve() == root / "usr/include"

    module = root / "usr/lib/python3/dist-packages"
    path = f"{module}:{borrowed_packages(tmp_path, Path(cv2.__file__).parent)}"
    environment |= {"PYTHONPATH": path, "PYTHONNOUSERSITE": "1"}
    check_python_examples("/usr/bin/python3", tmp_path / "python", clips, environment, module)
    # The tests' own Python has NumPy 2, which Debian 12's pybind11 would misread.
    done = subprocess.run(
        [sys.executable, "-c", "import ocellus"], env=environment, capture_output=True, text=True, check=False
    )
    assert "needs NumPy 1, found 2." in done.stderr


def test_a_subproject_without_optional_features_links_none_of_their_libraries(clips, tmp_path):
    (tmp_path / "meson.build").write_text(HOST)
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/ocellus").symlink_to(ROOT)
    for example in ["runtime.cpp", "callback.cpp"]:
        (tmp_path / example).symlink_to(ROOT / "examples" / example)
    options = ["--auto-features=disabled", "--buildtype=plain", "--unity=on", "-Dunity_size=10"]
    environment = {**os.environ, "CCACHE_BASEDIR": tmp_path}
    output_of("meson", "setup", "build", *options, cwd=tmp_path, env=environment)
    output_of("ninja", "-C", "build", "-j", str(len(os.sched_getaffinity(0))), cwd=tmp_path, env=environment)

    built = tmp_path / "build/subprojects/ocellus"
    linked = output_of("ldd", built / "elements/libgstocellus.so")
    assert "libocellus-runtime" in linked
    assert re.findall("mosquitto|kafka|httplib|curl|soup|prometheus|OpenCL|rtspserver", linked) == []
    check_readme_pipeline(built / "tools/ocellus", clips, tmp_path)
