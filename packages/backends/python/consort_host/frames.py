"""The worker protocol's frames, as `packages/workers/src/protocol` defines them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import lru_cache
from struct import Struct
from typing import Any

REQUEST, REPLY, RUN, CANCEL, CREDIT, ANSWER, RESULT, ITEM, CALL, READ, ABORT = range(1, 12)
FINAL, EMPTY, RESCHEDULED = 1, 2, 4

Words = tuple[int, ...]
Wire = dict[str, Any]

_HEADER = Struct("<III")
# ASCII only, so that a lone surrogate is escaped like any other character.
_encode_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_decode_json = json.JSONDecoder().raw_decode


@lru_cache(maxsize=1024)
def _layout(word_count: int) -> Struct:
    return Struct(f"<III{word_count}Q")


def to_json(detail: object) -> bytes:
    return _encode_json(detail).encode()


def encode(kind: int, words: Sequence[int], detail: bytes = b"") -> bytes:
    count = len(words)
    return _layout(count).pack(kind, count, len(detail), *words) + detail


class FrameReader:
    def __init__(self) -> None:
        self._unread = bytearray()

    def push(self, data: bytes) -> list[tuple[int, Words, Any]]:
        """Gives the kind, the words and the detail of each frame that is now whole."""
        unread = self._unread
        unread += data
        frames = []
        at, length = 0, len(unread)
        while at + _HEADER.size <= length:
            kind, count, detail_bytes = _HEADER.unpack_from(unread, at)
            start = at + _HEADER.size + 8 * count
            end = start + detail_bytes
            if end > length:
                break
            detail = _decode_json(unread[start:end].decode())[0] if detail_bytes else None
            frames.append((kind, _layout(count).unpack_from(unread, at)[3:], detail))
            at = end
        del unread[:at]
        return frames
