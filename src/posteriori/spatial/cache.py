"""Keeping what is slow to make from some pixels. They are known by their values, so a file may be opened again."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, Protocol

import numpy as np


def fingerprint(bands: np.ndarray) -> bytes:
    return (
        hashlib.sha256(np.ascontiguousarray(bands).data).digest() + repr((bands.shape, bands.dtype)).encode()
    )


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


class Cache[Kept: Sized]:
    """The arrays that were used last, in `room` bytes. A thread waits for one that another is making."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._kept, self._lock, self._size = OrderedDict[Hashable, Future[Kept]](), threading.Lock(), 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self._room,)  # processes share nothing

    def get(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        own = Future[Kept]()
        with self._lock:
            future = self._kept.setdefault(key, own)
            self._kept.move_to_end(key)
        if future is not own:
            return future.result()
        try:
            own.set_result(made := make())
        except BaseException as error:
            own.set_exception(error)
            with self._lock:
                del self._kept[key]
            raise
        with self._lock:
            self._size += made.nbytes
            while self._size > self._room and (oldest := next(iter(self._kept.values()))).done():
                self._size -= oldest.result().nbytes
                self._kept.popitem(last=False)
        return made
