from __future__ import annotations

from collections.abc import Callable
from queue import SimpleQueue
from types import CoroutineType

from . import lifetime, tracebacks
from .channel import Channel
from .event_loop import EventLoop


class Readiness:
    """Answers `ready` with the model's `is_ready`, on a thread of its own so that a long job does not delay it."""

    def __init__(self, channel: Channel, loop: EventLoop, is_ready: Callable[[], object]) -> None:
        self._channel = channel
        self._loop = loop
        self._is_ready = is_ready
        self._tasks: SimpleQueue[int] = SimpleQueue()

    def start(self) -> None:
        self._channel.operations["ready"] = lambda number, _: self._tasks.put(number)
        self._channel.read_steadily()
        lifetime.start_thread("consort-readiness", self._answer)

    def _answer(self) -> None:
        while True:
            # Questions that piled up behind a slow check share the next one.
            tasks = [self._tasks.get()]
            tasks += [self._tasks.get() for _ in range(self._tasks.qsize())]
            verdict = self._check()
            for task in tasks:
                self._channel.reply(task, value=verdict)

    def _check(self) -> bool:
        try:
            verdict = self._is_ready()
            if isinstance(verdict, CoroutineType):
                verdict = self._loop.wait_for(verdict)
        except Exception as error:
            self._channel.log("error", f"is_ready failed: {tracebacks.in_full(error)}")
            return False
        if not isinstance(verdict, bool):
            self._channel.log("error", f"is_ready must return a bool, not {type(verdict).__name__}")
            return False
        return verdict
