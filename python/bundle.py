"""Copies the binaries as a wheel carries them, each finding the others wherever the package is put.

usage: bundle.py PACKAGE MODULE COMMAND PLUGIN LIBRARY...

A wheel cannot hold links, so a library goes under its soname. That is also what makes a process that has
loaded another installation's libocellus use that one alone.
"""

import os
import subprocess
import sys
from pathlib import Path


def main() -> None:
    package, module, command, plugin, *libraries = map(Path, sys.argv[1:])
    lib = package / "lib"
    places = {
        module: package / module.name,
        command: lib / command.name,
        plugin: lib / "gstreamer-1.0" / plugin.name,
    }
    for library in libraries:
        soname = subprocess.check_output(["patchelf", "--print-soname", library], text=True)
        places[library] = lib / soname.strip()
    for source, copy in places.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        subprocess.check_call(["strip", "--strip-unneeded", "-o", copy, source])
        subprocess.check_call(
            ["patchelf", "--set-rpath", f"$ORIGIN/{os.path.relpath(lib, copy.parent)}", copy]
        )


if __name__ == "__main__":
    main()
