"""tools/setup, with a package manager stub that only prints its arguments."""

import os
from pathlib import Path

from commands import output_of

ROOT = Path(__file__).parents[2]


def test_installing_leaves_the_standard_output_to_the_caller(tmp_path, capfd):
    for name, script in {"dpkg-query": "exit 1", "apt-get": 'echo "apt-get $*"', "sudo": '"$@"'}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    assert output_of(ROOT / "tools/setup", "package", env={**os.environ, "PATH": path}) == ""
    assert "apt-get install" in capfd.readouterr().err
