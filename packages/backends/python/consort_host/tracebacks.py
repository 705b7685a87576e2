"""A model's exceptions and messages as text."""

from __future__ import annotations

import os
import traceback

_OUR_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen importlib")
_LONGEST_TEXT = 16 * 1024


def shortened(text: str) -> str:
    """A model may quote a client's input, and the server ends a process whose message is too long."""
    half = _LONGEST_TEXT // 2
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[:half]} [{len(text) - _LONGEST_TEXT} characters left out] {text[-half:]}"


def summary(error: BaseException) -> str:
    return shortened("".join(traceback.format_exception_only(type(error), error)).strip())


def in_full(error: BaseException) -> str:
    """The traceback starts at the model's own code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
        frames = frames.tb_next
    return shortened("".join(traceback.format_exception(type(error), error, frames)).strip())
