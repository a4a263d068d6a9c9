"""Runs clang-tidy on those of the given files that the build compiles and that have not passed before.

usage: cached_tidy.py BUILD_FOLDER FILE...

A pass is remembered under a hash of all that decides it. No absolute path is in that, so clones share passes.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-19"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ocellus" / "tidy"
# Highway would otherwise include each kernel again for every instruction set. The warnings are GCC's.
EXTRA_FLAGS = ["-DHWY_COMPILE_ONLY_STATIC", "-Wno-unknown-warning-option"]


def parsing_flags(command: str) -> list[str]:
    """The flags that change how a file is read, with other projects' headers marked as the system's."""
    flags = [
        word for word in shlex.split(command) if word.startswith(("-I", "-isystem", "-D", "-std=", "-W"))
    ]
    return [flag.replace("-I/", "-isystem/", 1) for flag in flags] + EXTRA_FLAGS


def sources_of(unit: Path) -> list[Path]:
    """The files of a unity build are checked one by one, which also shows that each compiles alone."""
    if not re.search(r"-unity\d+\.", unit.name):
        return [unit.resolve()]
    return [Path(name).resolve() for name in re.findall(r"#include ?<(.*)>", unit.read_text())]


def passes(build: Path, source: str, flags: list[str], settings: bytes) -> bool:
    included = subprocess.run(
        ["c++", "-E", "-fdirectives-only", "-C", *flags, source], cwd=build, capture_output=True
    )
    stamp = CACHE / hashlib.sha256(settings + shlex.join(flags).encode() + included.stdout).hexdigest()
    if included.returncode == 0 and stamp.exists():
        return True
    result = subprocess.run(
        [TIDY, "--quiet", source, "--", *flags], cwd=build, capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1])
    wanted = {Path(name).resolve() for name in sys.argv[2:]}
    sources = {
        os.path.relpath(source, build): parsing_flags(entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_text())
        for source in sources_of(build / entry["file"])
        if source in wanted
    }
    version = subprocess.check_output([TIDY, "--version"]).splitlines()[0]
    settings = version + Path(".clang-tidy").read_bytes()
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda source: passes(build, source, sources[source], settings), sources))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
