from __future__ import annotations

import gc
import threading
import weakref
from collections.abc import Callable, Sized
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
        self._later: set[Callable[[], object]] = set()
        self._outstanding: list[Sized] = [self._watched]
        self._started = threading.Lock()
        self._is_ticking = True

    def start(self) -> None:
        """Also for whenever something has become outstanding, since the thread does not tick while nothing is."""
        self.quiet_ticks = 0
        if self._started.acquire(blocking=False):
            lifetime.start_thread("consort-reaper", self._run)
        elif not self._is_ticking:
            self._is_ticking = True
            self._due.put(lambda: None)

    def watch(self, held: object, action: Callable[[], object]) -> None:
        self._watched[action] = weakref.ref(held, lambda _: self._due.put(action))
        self.start()

    def forget(self, action: Callable[[], object]) -> None:
        self._watched.pop(action, None)

    def collect_for(self, outstanding: Sized) -> None:
        """Has garbage collected in an idle process while this is not empty."""
        self._outstanding.append(outstanding)

    def run_soon(self, action: Callable[[], object]) -> None:
        """It takes no lock, so a finalizer may call it. The thread must have been started."""
        self._due.put(action)

    def run_later(self, action: Callable[[], object]) -> None:
        self._later.add(action)
        self.start()

    def _run(self) -> None:
        while True:
            self._run_next()

    def _run_next(self) -> None:
        try:
            action = self._due.get(timeout=_TICK_SECONDS if self._is_ticking else None)
        except Empty:
            self._tick()
        else:
            self.forget(action)
            action()

    def _tick(self) -> None:
        """An idle process never collects what is left in a cycle. Collecting is slow, so the intervals double."""
        # Cleared before the check, so that `start` on another thread is never missed.
        self._is_ticking = False
        while self._later:
            self._due.put(self._later.pop())
        if any(self._outstanding):
            self._is_ticking = True
            self.quiet_ticks = ticks = self.quiet_ticks + 1
            if ticks > 1 and ticks & (ticks - 1) == 0 and gc.isenabled():
                gc.collect()
