"""A pipeline's frames, whose pixels become an array only if they are asked for."""

import collections
import threading
import weakref
from dataclasses import InitVar, dataclass
from typing import Any, Self, TypeAlias

from ocellus import _native
from ocellus._types import Array, Error
from ocellus.results import FrameResults

MAX_UNREAD_BYTES = 256 << 20
# What a frame's buffer costs besides its pixels, roughly.
_BYTES_PER_FRAME = 4096
_ITSELF = property(lambda self: self)


@dataclass(eq=False)
class _Unread:
    """Only frames refer to this, so it lives as long as the user keeps one whose image is unread."""

    pixels: _native.Pixels


Ticket: TypeAlias = weakref.ref[_Unread] | None


class _Picture:
    def __init__(self, unread: _Unread | None, is_bgr: bool, is_writable: bool) -> None:
        self.image: Array | None = None
        self._unread = unread
        self._is_bgr = is_bgr
        self._is_writable = is_writable

    def read(self) -> Array | None:
        unread = self._unread
        if unread is not None and (image := unread.pixels.image(self._is_bgr)) is not None:
            image.flags.writeable = self._is_writable
            if self.image is None:  # Another thread may have been quicker.
                self.image = image
            self._unread = None
        return self.image

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Picture":
        copy = _Picture(self._unread, self._is_bgr, True)
        if self.image is not None:
            copy.image = self.image.copy()
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        return _Picture, (None, self._is_bgr, True), {"image": self.image}


@dataclass(eq=False, repr=False)
class Frame(FrameResults):
    """A frame of a pipeline: its results, and its pixels on request."""

    # A slot keeps the pixels out of vars(frame).
    __slots__ = ("_picture",)
    # dataclasses.replace() reads this attribute from the original, and passes it to the constructor.
    _original: InitVar[object] = _ITSELF

    def __post_init__(self, original: object) -> None:
        if isinstance(original, Frame) and hasattr(original, "_picture"):
            self._picture: _Picture = original._picture

    @property
    def image(self) -> Array:
        """The picture as uint8, of the shape (height, width, 3). Once read, it stays valid for good."""
        picture = getattr(self, "_picture", None)
        if picture is None:
            raise Error("this has no image: it is a camera's event, or was not made by a pipeline")
        if (image := picture.read()) is not None:
            return image
        raise Error(
            f"the image of frame {self.frame} of {self.stream!r} is gone, since it was not read in time. A "
            f"pipeline holds only the last {MAX_UNREAD_BYTES >> 20} MiB of unread images, and a pickle holds "
            "none. Read frame.image when the frame arrives, or pass keep_images=True"
        )

    @classmethod
    def _of(cls, results: FrameResults, timestamp: int | None) -> Self:
        frame = cls.__new__(cls)
        vars(frame).update(vars(results), timestamp=timestamp)
        return frame


class FrameMaker:
    """Makes a pipeline's frames, and looks after the pixels of those that the user keeps unread.

    Such pixels must not hold on to a decoder's own buffers, nor grow without bound in a program that only
    collects results.
    """

    def __init__(self, is_bgr: bool, keeps_all: bool) -> None:
        self._is_bgr = is_bgr
        self._keeps_all = keeps_all
        self._lock = threading.Lock()
        self._kept: collections.OrderedDict[weakref.ref[_native.Pixels], int] = collections.OrderedDict()
        self._kept_bytes = 0
        # The collector may run at any moment, even inside the lock, so it only leaves a note here.
        self._freed: collections.deque[weakref.ref[_native.Pixels]] = collections.deque()

    def make(
        self, results: FrameResults, timestamp: int | None, pixels: _native.Pixels | None, is_writable: bool
    ) -> tuple[Frame, Ticket]:
        """Returns the frame, and what to pass to settle() when the user has had their turn with it."""
        frame = Frame._of(results, timestamp)
        if pixels is None:
            return frame, None
        unread = _Unread(pixels)
        frame._picture = _Picture(unread, self._is_bgr, is_writable)
        return frame, weakref.ref(unread)

    def settle(self, ticket: Ticket) -> None:
        unread = ticket() if ticket else None
        if unread is None:
            return
        pixels = unread.pixels
        pixels.detach()
        if self._keeps_all:
            return
        size = pixels.size() + _BYTES_PER_FRAME
        with self._lock:
            while self._freed:
                self._kept_bytes -= self._kept.pop(self._freed.popleft(), 0)
            self._kept[weakref.ref(pixels, self._freed.append)] = size
            self._kept_bytes += size
            while self._kept_bytes > MAX_UNREAD_BYTES and len(self._kept) > 1:
                oldest, size = self._kept.popitem(last=False)
                self._kept_bytes -= size
                if (alive := oldest()) is not None:
                    alive.release()
