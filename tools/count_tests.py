"""Summarises JUnit reports: what was skipped and why, what failed, and a last line `N passed, N failed`.

usage: count_tests.py FOLDER

FOLDER holds the reports, and a file PART.failed for each part of tools/test that exited with an error. If
that part's report shows no failure, as after a build error or a leak found at exit, it counts as one.
"""

import os
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

DATA = "OCELLUS_TEST_DATA"


def reason(skipped: ElementTree.Element) -> str:
    # GoogleTest puts the file and line first.
    return (skipped.get("message", "").strip().splitlines() or ["no reason given"])[-1]


def main() -> int:
    folder = Path(sys.argv[1])
    passed = 0
    skips: Counter[str] = Counter()
    failures: list[tuple[str, str]] = []
    for report in sorted(folder.glob("*.xml")):
        for case in ElementTree.parse(report).iter("testcase"):
            name = f"{case.get('classname')}.{case.get('name')}"
            skipped = case.find("skipped")
            if case.find("failure") is not None or case.find("error") is not None:
                failures.append((report.stem, name))
            elif skipped is None:
                passed += case.get("status") != "notrun"
            elif DATA in reason(skipped) and os.environ.get(DATA):
                failures.append((report.stem, f"{name} was skipped although {DATA} is set"))
            else:
                skips[reason(skipped)] += 1
    explained = {part for part, _ in failures}
    failures += [(mark.stem, "see above") for mark in folder.glob("*.failed") if mark.stem not in explained]

    for why, count in skips.most_common():
        print(f"skipped {count}: {why}")
    for part, name in failures:
        print(f"FAILED {part}: {name}")
    print(f"{passed} passed, {len(failures)} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
