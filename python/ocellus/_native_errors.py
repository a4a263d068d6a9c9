"""Replaces pybind11's errors about arguments with ones in Python's terms.

pybind11 lists its own signatures and C++ types, and does not say which argument is wrong. So each native
function is wrapped. Only when a call is refused are the stubs read, and its arguments compared with them.
"""

import ast
import collections
import functools
import inspect
import pathlib
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

from ocellus import _native
from ocellus._arguments import mismatch, unrepresentable

_PYBIND_PHRASES = ("incompatible function arguments", "incompatible constructor arguments", "Unable to cast")
_WRAPPED_SPECIAL_METHODS = ("__init__", "__array__", "__repr__", "__str__", "__hash__")
# Empty until the first wrong call.
_signatures: dict[str, list[inspect.Signature]] = {}


def _read_stubs() -> dict[str, list[inspect.Signature]]:
    """The signatures in the stubs, by names such as Model.input. A setter's name ends with =."""
    names = dict(vars(_native))

    def evaluate(node: ast.expr) -> Any:
        return eval(ast.unparse(node), names)

    def signature_of(function: ast.FunctionDef) -> inspect.Signature:
        bare = ast.parse("lambda: None", mode="eval").body
        assert isinstance(bare, ast.Lambda)
        given = function.args
        hints = {x.arg: x.annotation for x in [*given.posonlyargs, *given.args, *given.kwonlyargs]}
        for argument in ast.walk(given):
            if isinstance(argument, ast.arg):
                argument.annotation = None
        bare.args = given
        made = evaluate(bare)
        made.__annotations__ = {name: evaluate(hint) for name, hint in hints.items() if hint}
        return inspect.signature(made)

    found = collections.defaultdict(list)

    def read(body: list[ast.stmt], prefix: str) -> None:
        for node in body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                node.names = [each for each in node.names if each.name != "type_check_only"]
                exec(ast.unparse(node), names)
            elif isinstance(node, ast.ClassDef):
                read(node.body, f"{node.name}.")
            elif isinstance(node, ast.FunctionDef):
                is_setter = any(isinstance(each, ast.Attribute) for each in node.decorator_list)
                found[prefix + node.name + "=" * is_setter].append(signature_of(node))
            elif isinstance(node, ast.AnnAssign) and node.value:
                names[ast.unparse(node.target)] = evaluate(node.value)
            elif isinstance(node, ast.AnnAssign) and prefix:
                name, kind = ast.unparse(node.target), inspect.Parameter.POSITIONAL_ONLY
                value = inspect.Parameter(name, kind, annotation=evaluate(node.annotation))
                found[f"{prefix}{name}="].append(inspect.Signature([inspect.Parameter("self", kind), value]))

    read(ast.parse(pathlib.Path(__file__).with_name("_native.pyi").read_text(encoding="utf-8")).body, "")
    return dict(found)


def _mistakes(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[tuple[int, str]]:
    """Yields a mistake for each overload that has one. A higher rank is a closer miss."""
    if not _signatures:
        _signatures.update(_read_stubs())
    for signature in _signatures.get(name, []):
        try:
            given = signature.bind(*args, **kwargs).arguments
        except TypeError as error:
            expected = ", ".join(key for key in signature.parameters if key != "self")
            yield 0, f"{error}; expected {expected or 'no arguments'}"
            continue
        given.pop("self", None)
        wrong = (mismatch(key, value, signature.parameters[key].annotation) for key, value in given.items())
        if text := next(filter(None, wrong), None):
            yield 1, text
            continue
        unsigned = ("index", "key", "outputs")
        beyond = (unrepresentable(key, value, key in unsigned) for key, value in given.items())
        yield 2, next(filter(None, beyond), "")


def _public_name(name: str) -> str:
    """The function that the user called, which may be one of the package's own that leads here."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("ocellus."):
        if frame.f_globals["__name__"] != __name__:
            owner, method = frame.f_locals.get("self"), frame.f_code.co_name
            name = method if owner is None else f"{type(owner).__name__}.{method}"
        frame = frame.f_back
    name = name.removesuffix(".__init__").removesuffix(".__call__")
    return name[:-1] if name.endswith("=") else f"{name}()"


def _explain(error: Exception, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
    """Returns None if the error is not about the arguments of this call."""
    # An error with more frames comes from Python code that the call ran, such as the user's own function.
    is_own = error.__traceback__ is not None and error.__traceback__.tb_next is None
    if not is_own or type(error) not in (TypeError, RuntimeError, AttributeError):
        return None
    is_from_pybind = any(phrase in str(error) for phrase in _PYBIND_PHRASES)
    if not is_from_pybind and "expected" in str(error):
        return None
    text = max(_mistakes(name, args, kwargs), default=(0, ""), key=lambda found: found[0])[1]
    if not text and is_from_pybind:
        text = "expected objects that have been initialised, and numbers within their ranges"
    return f"{_public_name(name)}: {text}" if text else None


def _wrapped(native: Callable[..., Any], name: str) -> Callable[..., Any]:
    @functools.wraps(native, assigned=("__name__", "__doc__"))
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            return native(*args, **kwargs)
        except (TypeError, RuntimeError, AttributeError) as error:
            text = _explain(error, name, args, kwargs)
            if text is None:
                raise
        # Outside the handler, so that pybind11's error is not its context.
        raise TypeError(text)

    call.__qualname__ = name
    return call


def _refuse_construction(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError(f"a {type(self).__name__} cannot be created directly; other functions return it")


def _wrap_class(kind: Any) -> None:
    for member, value in [*vars(kind).items()]:
        name = f"{kind.__name__}.{member}"
        if isinstance(value, property) and value.fget:
            setter = value.fset and _wrapped(value.fset, f"{name}=")
            setattr(kind, member, property(_wrapped(value.fget, name), setter))
        elif type(value).__name__ == "instancemethod":
            if member[0] != "_" or member in _WRAPPED_SPECIAL_METHODS:
                setattr(kind, member, _wrapped(getattr(kind, member), name))
        elif member == "__init__":
            setattr(kind, member, _refuse_construction)


def wrap_native_module() -> None:
    for name, value in [*vars(_native).items()]:
        if isinstance(value, type):
            _wrap_class(value)
        elif inspect.isbuiltin(value):
            setattr(_native, name, _wrapped(value, name))
