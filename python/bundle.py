"""Copies the binaries into the Python package, with relative RPATHs so that it works from any location.

usage: bundle.py PACKAGE MODULE COMMAND PLUGIN LIBRARY...

A wheel cannot contain symbolic links, so each library is copied under its soname. As a result, a process that
has already loaded libocellus from another installation reuses it and does not load a second copy.
"""

import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    package, module, command, plugin, *libraries = map(Path, sys.argv[1:])
    lib = package / "lib"
    destinations = {
        module: package / module.name,
        command: lib / "bin" / command.name,
        plugin: lib / "gstreamer-1.0" / plugin.name,
    }
    for library in libraries:
        if library.name.startswith("libocellus-device-"):
            destinations[library] = lib / "ocellus" / library.name
            continue
        soname = subprocess.check_output(["patchelf", "--print-soname", library], text=True)
        destinations[library] = lib / soname.strip()
    for source, copy in destinations.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        subprocess.check_call(["strip", "--strip-unneeded", "-o", copy, source])
        subprocess.check_call(
            ["patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(lib, copy.parent)}", copy]
        )


if __name__ == "__main__":
    main()
