"""The build backend that pip calls: meson-python, made to show that it is compiling.

pip hides a backend's output. With meson-python alone it also says "Preparing metadata" for the whole build,
because that backend can give the metadata only by building the wheel.
"""

import contextlib
import os
import re
import sys
import threading
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mesonpy
import pyproject_metadata


def __getattr__(hook: str) -> Any:
    """The other hooks are meson-python's own."""
    return getattr(mesonpy, hook)


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: Any = None) -> str:
    settings = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    version = re.findall(r"\bversion: '(.+)'", Path("meson.build").read_text(encoding="utf-8"))[0]
    settings["project"] |= {"version": version, "dynamic": []}
    folder = Path(metadata_directory, f"ocellus-{version}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_bytes(
        bytes(pyproject_metadata.StandardMetadata.from_pyproject(settings).as_rfc822())
    )
    return folder.name


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    with _progress_on_terminal():
        return mesonpy.build_wheel(wheel_directory, config_settings, metadata_directory)


def _forward(build_output: int, own_output: int, terminal: int) -> None:
    """Passes the build's lines on, and shows Ninja's count of its steps on pip's own line."""
    with open(build_output, "rb") as lines:
        for line in lines:
            # The pipe must be read to its end even if a write fails, or the build would block.
            with contextlib.suppress(OSError):
                os.write(own_output, line)
                if steps := re.match(rb"\[(\d+)/(\d+)\]", line):
                    # pip's spinner goes on in the last column.
                    text = b"\r\x1b[K  Compiling Ocellus, which takes several minutes: %s of %s ...  "
                    os.write(terminal, text % steps.groups())


@contextlib.contextmanager
def _progress_on_terminal() -> Iterator[None]:
    try:
        terminal = os.open("/dev/tty", os.O_WRONLY)
    except OSError:
        terminal = None
    # If the output is the terminal, it shows the progress itself.
    if terminal is None or os.isatty(1):
        yield
        return
    sys.stdout.flush()
    own_output = os.dup(1)
    read_end, write_end = os.pipe()
    os.dup2(write_end, 1)
    os.close(write_end)
    reader = threading.Thread(target=_forward, args=(read_end, own_output, terminal), daemon=True)
    reader.start()
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(own_output, 1)
        # A compiler's cache may leave a server behind that keeps the pipe open.
        reader.join(timeout=5)
