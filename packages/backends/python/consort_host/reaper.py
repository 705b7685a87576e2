from __future__ import annotations

import gc
import threading
import weakref
from collections.abc import Callable
from queue import Empty, SimpleQueue

from . import lifetime

_TICK_SECONDS = 5.0


class Reaper:
    """Acts when the model lets go of something. That can happen inside any of our locks, so it acts on its own thread."""

    def __init__(self) -> None:
        self.quiet_ticks = 0
        """To be set to 0 whenever a stream moves."""
        self._due: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._watched: dict[Callable[[], object], weakref.ref[object]] = {}
        self._started = threading.Lock()

    def watch(self, held: object, action: Callable[[], object]) -> None:
        if self._started.acquire(blocking=False):
            lifetime.start_thread("consort-reaper", self._run)
        self.quiet_ticks = 0
        self._watched[action] = weakref.ref(held, lambda _: self._due.put(action))

    def forget(self, action: Callable[[], object]) -> None:
        self._watched.pop(action, None)

    def _run(self) -> None:
        while True:
            try:
                action = self._due.get(timeout=_TICK_SECONDS)
            except Empty:
                self._tick()
            else:
                self.forget(action)
                action()

    def _tick(self) -> None:
        """An idle process never collects what is left in a cycle. Collecting is slow, so the intervals double."""
        self.quiet_ticks = ticks = self.quiet_ticks + 1
        if self._watched and ticks > 1 and ticks & (ticks - 1) == 0 and gc.isenabled():
            gc.collect()
