from __future__ import annotations

from enum import IntEnum
from typing import Union

Text = Union[str, bytes, bytearray]


class TritonModelException(Exception):
    """What this API raises, unless an argument has the wrong type."""


class ErrorCode(IntEnum):
    UNKNOWN = 0
    INTERNAL = 1
    NOT_FOUND = 2
    INVALID_ARG = 3
    UNAVAILABLE = 4
    UNSUPPORTED = 5
    ALREADY_EXISTS = 6
    CANCELLED = 7


def mistyped(argument: str, expected: str, value: object) -> TypeError:
    return TypeError(f"{argument} must be {expected}, not {type(value).__name__}")


def text(argument: str, value: object) -> str:
    """Triton takes bytes wherever it takes a str, and models rely on that, since BYTES tensors hold them."""
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    if not isinstance(value, str):
        raise mistyped(argument, "a str or bytes", value)
    return str.__str__(value)


class TritonError:
    """Why one request failed. It goes in a response, and cannot be raised."""

    UNKNOWN = ErrorCode.UNKNOWN
    INTERNAL = ErrorCode.INTERNAL
    NOT_FOUND = ErrorCode.NOT_FOUND
    INVALID_ARG = ErrorCode.INVALID_ARG
    UNAVAILABLE = ErrorCode.UNAVAILABLE
    UNSUPPORTED = ErrorCode.UNSUPPORTED
    ALREADY_EXISTS = ErrorCode.ALREADY_EXISTS
    CANCELLED = ErrorCode.CANCELLED

    def __init__(self, message: Text, code: ErrorCode = ErrorCode.INTERNAL) -> None:
        if not isinstance(code, ErrorCode):
            raise mistyped("code", "a code such as TritonError.INVALID_ARG", code)
        self._message = text("message", message)
        self._code = code

    def message(self) -> str:
        return self._message

    def code(self) -> ErrorCode:
        return self._code

    def __repr__(self) -> str:
        return f"TritonError({self._message!r}, TritonError.{self._code.name})"
