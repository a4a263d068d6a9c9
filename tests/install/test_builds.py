"""The other ways to build: as Debian packages, and inside another Meson project."""

import os
import re
from pathlib import Path

import pytest
from commands import output_of
from readme_pipeline import check_readme_pipeline

pytestmark = pytest.mark.long
ROOT = Path(__file__).parents[2]

HOST = """
project('host', 'cpp', default_options: ['cpp_std=c++20'])
subproject('ocellus')
executable('runtime', 'runtime.cpp', dependencies: dependency('ocellus-runtime'))
executable('callback', 'callback.cpp', dependencies: dependency('ocellus'))
"""


def test_the_debian_packages_run_the_readme_pipeline(clips, tmp_path):
    packages = output_of(ROOT / "tools/package", env={**os.environ, "OUT": tmp_path}).split()
    root = tmp_path / "root"
    for package in packages:
        output_of("dpkg-deb", "--extract", package, root)
    libraries = next(root.rglob("libocellus.so")).parent
    check_readme_pipeline(root / "usr/bin/ocellus", clips, tmp_path, LD_LIBRARY_PATH=libraries)
    runtime = next(tmp_path.glob("libocellus-runtime0_*.deb"))
    assert "gstreamer" not in output_of("dpkg-deb", "--field", runtime, "Depends")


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
