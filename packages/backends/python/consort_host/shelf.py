"""The file that keeps a copy of each result which has not been sent yet. `src/python/shelf.ts` says why."""

from __future__ import annotations

import os
from zlib import crc32

from .mapping import Mapping

FD = 5


class Shelf:
    def __init__(self, byte_length: int) -> None:
        """With a length of 0 there is no file, and nothing fits."""
        self._mapping = Mapping()
        self._end = 0
        if byte_length:
            self._mapping.open(FD, byte_length)
            os.close(FD)

    def put(self, line: bytes) -> bool:
        """False if there is no room for it."""
        record = b"%08x%b" % (crc32(line), line)
        start = self._end
        self._end = end = start + len(record)
        if end > self._mapping.byte_length:
            return False
        self._mapping.memory[start:end] = record
        return True

    def clear(self) -> None:
        """For when all that is on it has been sent."""
        self._end = 0
