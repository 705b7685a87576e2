from __future__ import annotations

import mmap
from contextlib import suppress

from .portable import after_fork


class Mapping:
    """The front of a file, where a few bytes can be moved for much less than a system call costs."""

    memory: mmap.mmap

    def __init__(self) -> None:
        self.byte_length = 0
        # A child that the model forks must not write in its parent's name.
        after_fork(lambda: setattr(self, "byte_length", 0))

    def open(self, fd: int, byte_length: int) -> None:
        """The server has written these bytes and never cuts them off, so no SIGBUS can come of them."""
        if byte_length:
            with suppress(OSError):
                self.memory = mmap.mmap(fd, byte_length)
                self.byte_length = byte_length
