"""The wheel's `ocellus` entry point. It executes the native binary bundled in the package's lib/ folder."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Restore the signals that Python ignores, or the binary would inherit that setting.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("lib") / "bin/ocellus", sys.argv)
