"""A small disk that a test can fill and free, without privileges."""

import contextlib
import os
import subprocess
from pathlib import Path


class SmallDisk:
    """A tmpfs in a mount namespace of its own. Any process of this user reaches it through /proc."""

    def __init__(self, folder, megabytes):
        folder.mkdir()
        script = f'mount -t tmpfs -o size={megabytes}m none "$0" && echo && exec cat'
        self.holder = subprocess.Popen(
            ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.is_mounted = bool(self.holder.stdout.readline())
        self.path = Path(f"/proc/{self.holder.pid}/root{folder}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()

    def enter(self, folder):
        """The words that run a command in the disk's namespace. SQLite resolves a path through /proc."""
        return f"nsenter --target {self.holder.pid} --user --mount --preserve-credentials --wd={folder}"

    def run_ocellus_inside(self, folder, monkeypatch):
        wrapper = folder / "enter"
        wrapper.write_text(f'#!/bin/sh\nexec {self.enter(folder)} {os.environ["OCELLUS"]} "$@"\n')
        wrapper.chmod(0o755)
        monkeypatch.setenv("OCELLUS", str(wrapper))

    def fill(self):
        with contextlib.suppress(OSError), (self.path / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(4096))

    def free(self):
        (self.path / "filler").unlink()
