"""Exceptions and small value types, shared by the Python modules and the native module."""

import enum
from typing import Any, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]


class Error(RuntimeError):
    """An invalid call or file. The message names the cause."""


class Unsupported(Error):
    """The input may be valid, but Ocellus cannot handle it."""


class Cancelled(Error):
    """An inference was cancelled while it ran."""


class Type(enum.StrEnum):
    """A tensor element type. Arguments of this type also accept its name or its NumPy type."""

    boolean = "boolean"
    u8 = "u8"
    i8 = "i8"
    u16 = "u16"
    i16 = "i16"
    u32 = "u32"
    i32 = "i32"
    u64 = "u64"
    i64 = "i64"
    f16 = "f16"
    bf16 = "bf16"
    f32 = "f32"
    f64 = "f64"

    @property
    def dtype(self) -> np.dtype[Any]:
        """The matching NumPy dtype. NumPy has no bf16, so its bits are represented as uint16."""
        if self is Type.boolean:
            return np.dtype(np.bool_)
        return np.dtype(np.uint16 if self is Type.bf16 else f"{self[0]}{int(self[1:]) // 8}")

    @classmethod
    def _missing_(cls, value: object) -> "Type":
        # NumPy's type strings are not accepted, because they clash with these names: its "i8" has 64 bits.
        if isinstance(value, np.dtype | type):
            dtype = np.dtype(value)
            name = "boolean" if dtype.kind == "b" else f"{dtype.kind}{dtype.itemsize * 8}"
            if name in cls.__members__:
                return cls[name]
        raise TypeError(f"expected one of the element types {', '.join(cls)}, found {value!r}")


TypeLike: TypeAlias = str | np.dtype[Any] | type


class PartialShape(list[int]):
    """A list of dimensions, with -1 for each dynamic one."""

    @property
    def is_static(self) -> bool:
        return all(size >= 0 for size in self)

    def __str__(self) -> str:
        return "{" + ",".join(str(size) if size >= 0 else "?" for size in self) + "}"


def plain_array(values: ArrayLike, writable: bool) -> Array:
    """Returns an aligned array in native byte order, writable if required. Copies only when necessary."""
    array = np.asarray(values)
    if array.dtype.kind in "OSU":
        found = f"an array of {array.dtype}" if isinstance(values, np.ndarray) else type(values).__name__
        raise TypeError(f"expected numbers, an array of them or a Tensor, found {found}")
    usable = array.flags.aligned and array.dtype.isnative and (array.flags.writeable or not writable)
    return array if usable else array.astype(array.dtype.newbyteorder("="), order="C")


def reject_pickling(self: object) -> NoReturn:
    raise TypeError(f"a {type(self).__name__} cannot be pickled or copied")
