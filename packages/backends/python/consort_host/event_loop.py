from __future__ import annotations

import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from triton_python_backend_utils._lazy import asyncio

from . import lifetime

T = TypeVar("T")


class _ContextKeeper(ThreadPoolExecutor):
    """Lets a function in `run_in_executor` know which job it is part of."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(contextvars.copy_context().run, fn, *args, **kwargs)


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
                is_free = offered and not offered.is_closed() and not offered.is_running()
                self._running = offered if offered and is_free else asyncio.new_event_loop()
                self._running.set_default_executor(_ContextKeeper())
                lifetime.start_thread("consort-event-loop", self._run)
            return self._running

    def wait_for(self, coroutine: Coroutine[Any, Any, object]) -> object:
        return asyncio.run_coroutine_threadsafe(coroutine, self.running()).result()

    def _run(self) -> None:
        loop = self.running()
        asyncio.set_event_loop(loop)
        # A model that stops the loop must not strand the jobs after it.
        while True:
            try:
                loop.run_forever()
            except RuntimeError:
                # The model's own thread got to the offered loop first, and runs our jobs on it just as well.
                if not loop.is_running():
                    raise
                return
