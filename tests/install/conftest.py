"""A fixture that runs `meson install` into a temporary folder."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Installed:
    # The --destdir, which has the prefix and Python's folder for packages.
    root: Path
    prefix: Path
    libraries: Path
    # The variables that a user of this prefix would set. None of them points at the build folder.
    environment: dict[str, str]


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """Installs outside the configured prefix, which also tests that an installation can be moved."""
    build = Path(os.environ["OCELLUS"]).parents[1]
    root = tmp_path_factory.mktemp("installed")
    subprocess.run(
        ["meson", "install", "-C", build, "--no-rebuild", "--quiet", "--destdir", root], check=True
    )
    prefix = next(root.rglob("bin/ocellus")).parents[1]
    libraries = next(prefix.rglob("libocellus.so")).parent
    environment = {
        **os.environ,
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "OCELLUS": str(prefix / "bin/ocellus"),
        "PKG_CONFIG_PATH": str(libraries / "pkgconfig"),
        "GST_PLUGIN_PATH": str(libraries / "gstreamer-1.0"),
        "GST_REGISTRY": str(root / "registry.bin"),
    }
    return Installed(root, prefix, libraries, environment)
