"""Messages to and from their lines on the channel."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import Any

# ASCII only, so that a lone surrogate is escaped like any other character.
_encoder = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_decode = json.JSONDecoder().raw_decode


def _chunker() -> Callable[[object, int], Iterable[str]]:
    """`JSONEncoder` makes its C half anew for each value, which takes as long as encoding a message does."""
    try:
        make: Any = vars(json.encoder)["c_make_encoder"]
        escape = json.encoder.encode_basestring_ascii
        return make(None, _encoder.default, escape, None, ":", ",", False, False, True)  # type: ignore[no-any-return]
    except (KeyError, TypeError):
        return lambda value, _depth: (_encoder.encode(value),)


_chunks = _chunker()


def encode(message: object) -> bytes:
    return ("".join(_chunks(message, 0)) + "\n").encode()


def decode(lines: bytes) -> list[list[Any]]:
    """JSON has no raw newline in it, so all the lines can be parsed as one list."""
    messages: list[list[Any]] = _decode((b"[%b]" % lines.replace(b"\n", b",")).decode())[0]
    return messages
