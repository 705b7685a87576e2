from __future__ import annotations

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from ._lazy import asyncio

T = TypeVar("T")

Wake = Callable[[], object]
"""To be called from any thread. A second call does no harm."""


class Waiters:
    """Those who wait for something without blocking their thread."""

    __slots__ = ("_wakes",)

    def __init__(self) -> None:
        self._wakes: deque[Wake] = deque()

    def add(self, wake: Wake, is_due: Callable[[], bool]) -> None:
        self._wakes.append(wake)
        # Another thread may have made it true just before.
        if is_due():
            self.wake()

    def wake(self) -> None:
        while self._wakes:
            try:
                wake = self._wakes.popleft()
            except IndexError:
                return
            wake()


def pending(loop: asyncio.AbstractEventLoop) -> tuple[asyncio.Future[T], Callable[[T], None]]:
    """A future, and a function with which any thread can resolve it."""
    future: asyncio.Future[T] = loop.create_future()

    def resolve(value: T) -> None:
        if not future.done():
            future.set_result(value)

    def deliver(value: T) -> None:
        # The loop may have been closed without waiting.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(resolve, value)

    return future, deliver


async def until(is_ready: Callable[[], bool], when_ready: Callable[[Wake], None]) -> None:
    """Gives the loop's other tasks a turn even if there is nothing to wait for, or a fast stream would starve them."""
    await asyncio.sleep(0)
    while not is_ready():
        await _woken(when_ready)


def _woken(when_ready: Callable[[Wake], None]) -> asyncio.Future[None]:
    future: asyncio.Future[None]
    future, deliver = pending(asyncio.get_running_loop())
    when_ready(lambda: deliver(None))
    return future
