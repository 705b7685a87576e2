"""A model's exceptions as text."""

from __future__ import annotations

import os
import traceback

_OUR_FILES = (os.path.dirname(os.path.dirname(__file__)) + os.sep, "<frozen importlib")


def summary(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(type(error), error)).strip()


def in_full(error: BaseException) -> str:
    """The traceback starts at the model's own code."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).strip()
