"""
Work that synchronizes a CUDA context: releasing loans, and looking for a spoiled context. Synchronizing from a second
thread would break a CUDA graph that `execute` is capturing, so this work runs between executions, or on their loop.
"""

from __future__ import annotations

import os
from collections.abc import Callable

from triton_python_backend_utils import _cuda

from .channel import Channel
from .reaper import Reaper


class Upkeep:
    def __init__(self, channel: Channel, reaper: Reaper) -> None:
        self.is_due = False
        self.is_paused = False
        """Whoever clears this calls `run` if it `is_due`."""
        self.run_soon: Callable[[Callable[[], None]], object] = reaper.run_soon
        self.tasks: list[Callable[[], None]] = []
        self._channel = channel
        self._reaper = reaper
        self._has_failed = False

    def request(self) -> None:
        """It takes no lock, so a finalizer may call it."""
        self.is_due = True
        if not self.is_paused and not self._channel.is_fork:
            self.run_soon(self.run)

    def note_failure(self) -> None:
        """Any failure may come from a spoiled context, since a model can catch what its framework raises."""
        if _cuda.is_loaded():
            self._has_failed = True
            self._reaper.start()
            self.request()

    def run(self) -> None:
        if self.is_paused or not self.is_due:
            return
        self.is_due = False
        for task in self.tasks:
            task()
        if self._has_failed:
            self._has_failed = False
            self.exit_if_spoiled()

    def exit_if_spoiled(self) -> None:
        if cause := _cuda.find_spoiled_context():
            self.exit(cause)

    def exit(self, cause: str) -> None:
        """Jobs that have not started go to the next process."""
        self._channel.notify("fatal", cause=cause)
        os._exit(1)
