from __future__ import annotations

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from . import lifetime


class EventLoop:
    """The one loop that a model's coroutines run on. It gets its thread when it is first needed."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._offered: asyncio.AbstractEventLoop | None = None
        self._running: asyncio.AbstractEventLoop | None = None

    def offer(self) -> None:
        """Makes it this thread's loop, so that what `initialize` binds to a loop is bound to the right one."""
        self._offered = asyncio.new_event_loop()
        asyncio.set_event_loop(self._offered)

    def running(self) -> asyncio.AbstractEventLoop:
        with self._starting:
            if self._running is None:
                offered = self._offered
                self._running = offered if offered and not offered.is_closed() else asyncio.new_event_loop()
                lifetime.start_thread("consort-event-loop", self._run)
            return self._running

    def wait_for(self, coroutine: Coroutine[Any, Any, object]) -> object:
        return asyncio.run_coroutine_threadsafe(coroutine, self.running()).result()

    def _run(self) -> None:
        loop = self.running()
        asyncio.set_event_loop(loop)
        # A model that stops the loop must not strand the jobs after it.
        while True:
            loop.run_forever()
