"""What stands in for the system calls that Windows, and some builds of Python for macOS, do not have."""

from __future__ import annotations

import mmap
import os
import select
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

Transfer = Callable[[int, list[Any], int], int]
"""As `os.preadv` and `os.pwritev`, with one buffer. It must not use the file's position, which all processes share."""

_READ_BYTES = 1 << 16


def after_fork(in_child: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=in_child)


def reader_of(fd: int) -> tuple[Callable[..., object], Callable[[], bytes]]:
    """Gives `poll`, which waits for bytes unless it is passed 0 and says whether there are any, and `read`."""
    with suppress(AttributeError, OSError):
        os.set_blocking(fd, True)
    if not hasattr(select, "poll"):
        reader = _ThreadedReader(fd)
        return reader.poll, reader.read
    poller = select.poll()
    poller.register(fd, select.POLLIN)
    return poller.poll, partial(os.read, fd, _READ_BYTES)


def transfers() -> tuple[Transfer, Transfer]:
    """The best way to read, and to write."""
    if hasattr(os, "preadv"):
        return os.preadv, os.pwritev
    if hasattr(os, "pread"):
        return _read_copy, lambda fd, buffers, offset: os.pwrite(fd, buffers[0], offset)
    return partial(_through_window, False), partial(_through_window, True)


class _ThreadedReader:
    def __init__(self, fd: int) -> None:
        self._chunks: deque[bytes] = deque()
        self._arrival = threading.Condition()
        threading.Thread(target=self._pump, args=(fd,), name="consort-pump", daemon=True).start()

    def poll(self, timeout: float | None = None) -> bool:
        with self._arrival:
            return self._arrival.wait_for(lambda: bool(self._chunks), timeout)

    def read(self) -> bytes:
        return self._chunks.popleft()

    def _pump(self, fd: int) -> None:
        with suppress(OSError):
            while chunk := os.read(fd, _READ_BYTES):
                self._put(chunk)
        self._put(b"")

    def _put(self, chunk: bytes) -> None:
        with self._arrival:
            self._chunks.append(chunk)
            self._arrival.notify()


def _octets(array: Any) -> memoryview:
    return memoryview(array.reshape(-1).view("uint8"))


def _read_copy(fd: int, buffers: list[Any], offset: int) -> int:
    octets = _octets(buffers[0])
    data = os.pread(fd, len(octets), offset)
    octets[: len(data)] = data
    return len(data)


def _through_window(is_write: bool, fd: int, buffers: list[Any], offset: int) -> int:
    """For Windows, where mapping more than a file holds makes it grow, and fails if the disk is full."""
    octets = _octets(buffers[0])
    start = offset % mmap.ALLOCATIONGRANULARITY
    with mmap.mmap(fd, start + len(octets), offset=offset - start) as window, memoryview(window) as view:
        if is_write:
            view[start:] = octets
        else:
            octets[:] = view[start:]
    return len(octets)
