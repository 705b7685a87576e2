from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from triton_python_backend_utils import InferenceResponse, ResponseIterator
from triton_python_backend_utils._waking import Waiters, Wake

from . import gpu_inputs
from .frames import ABORT, READ, encode
from .protocol import Answer
from .services import Services


class Inbox:
    """The responses to a streamed call. Each stays in the arena, and uncredited, until the model takes it."""

    def __init__(self, services: Services, read: Callable[[Answer], InferenceResponse]) -> None:
        self.call = -1
        self._read = read
        self._loans = services.loans
        self._channel = services.channel
        self._reaper = services.reaper
        self._arrived: deque[Answer] = deque()
        self._has_all = False
        self._is_discarded = False
        self._waiters = Waiters()
        # The server hears only that the oldest has been read, so they must be read in order.
        self._taking = threading.Lock()

    def iterator(self) -> ResponseIterator:
        iterator = ResponseIterator(self)
        self._reaper.watch(iterator, self._discard)
        return iterator

    def receive(self, answer: Answer) -> None:
        self._arrived.append(answer)
        self._has_all = answer.is_last
        if self._is_discarded:
            self._discard()
        self._waiters.wake()

    def is_ready(self) -> bool:
        return bool(self._arrived) or self._has_all

    def when_ready(self, wake: Wake) -> None:
        self._waiters.add(wake, self.is_ready)
        self._channel.read_steadily()

    def take(self) -> InferenceResponse | None:
        self._channel.refuse_fork("BLS")
        self._reaper.quiet_ticks = 0
        if self._loans.unused:
            self._loans.release_unused()
        while True:
            self._channel.wait_until(self.is_ready)
            with self._taking:
                had_all = self._has_all
                if self._arrived:
                    response = self._read(self._arrived[0])
                    self._pass()
                    return response
                if had_all:
                    return None

    def cancel(self) -> None:
        self._channel.refuse_fork("BLS")
        if not self._has_all:
            self._channel.send(encode(ABORT, (self.call,)))

    def _discard(self) -> None:
        self._is_discarded = True
        with self._taking:
            while self._arrived:
                self._loans.release(gpu_inputs.lent_in(self._arrived[0]))
                self._pass()

    def _pass(self) -> None:
        answer = self._arrived.popleft()
        # A call that found no room for its inputs was never made.
        if self.call != -1:
            self._channel.send(encode(READ, (self.call,)))
        if answer.is_last:
            self._reaper.forget(self._discard)
