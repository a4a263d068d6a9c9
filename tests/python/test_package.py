"""The package as a whole: its stubs, and NumPy 1."""

import ast
import re

import numpy as np
import pytest
from python_support import HERE, ROOT, debian_package, finish, start_python

import ocellus as oc


def test_the_stubs_match_the_module(tmp_path):
    finish(start_python("-m", "mypy.stubtest", "ocellus", cwd=tmp_path))


def test_the_stubs_name_the_arguments_as_the_module_does():
    """stubtest cannot read pybind11's signatures, which are only in its docstrings."""
    stubs = ast.parse((ROOT / "python/ocellus/_native.pyi").read_text())
    compared = 0
    for kind in (item for item in stubs.body if isinstance(item, ast.ClassDef) and item.name[0] != "_"):
        for method in (item for item in kind.body if isinstance(item, ast.FunctionDef)):
            bound = getattr(getattr(oc._native, kind.name), method.name)
            if not isinstance(bound, property):
                signatures = re.findall(rf"{method.name}\((self: .*)", bound.__doc__)
                names = [re.findall(r"(?!arg\d|self)\b(\w+): ", signature) for signature in signatures]
                assert [x.arg for x in method.args.args + method.args.kwonlyargs if x.arg != "self"] in names
                compared += 1
    assert compared > 50


@pytest.mark.long
def test_the_suite_passes_under_numpy_1(tmp_path):
    assert np.__version__.startswith("2.")
    path = [debian_package("numpy", tmp_path)]
    assert finish(start_python("-c", "import numpy; print(numpy.__version__)", path=path)).stdout[:2] == "1."
    others = [file for file in HERE.glob("test_*.py") if file.name != "test_package.py"]
    # The long test needs supervision, whose dependencies are built for NumPy 2.
    command = ["-m", "pytest", "--quiet", "-m", "not long", *others]
    print(finish(start_python(*command, path=path), timeout=1200).stdout)
