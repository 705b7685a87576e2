from __future__ import annotations

from collections import deque
from collections.abc import Callable

from triton_python_backend_utils._waking import Waiters


class Stream:
    """The window of a request that is answered by sends. Senders and the reading thread each have their own counter."""

    def __init__(self, items: int, byte_length: int, is_iterative: bool = False) -> None:
        self.is_open = True
        self.is_wanted = True
        self.waiters = Waiters()
        self.paused_threads: set[int] = set()
        self.on_drop: Callable[[], object] | None = None
        self.rescheduled_id: int | str | None = None
        """Its key among the rescheduled requests, while it is one."""
        self._is_iterative = is_iterative
        self._most_items = items
        self._most_bytes = byte_length
        self._sizes: deque[int] = deque()
        self._sent_bytes = self._credited_bytes = self._exempt_bytes = 0

    def has_room(self) -> bool:
        owed_bytes = self._sent_bytes - self._credited_bytes - self._exempt_bytes
        is_full = len(self._sizes) >= self._most_items or owed_bytes > self._most_bytes
        return not (is_full and self.is_open and self.is_wanted)

    def debit(self, byte_length: int) -> None:
        # The server pauses an iterative request between iterations, so one large item need not hold up its batch.
        if self._is_iterative:
            self._exempt_bytes = byte_length
        self._sent_bytes += byte_length
        self._sizes.append(byte_length)

    def credit(self, count: int) -> None:
        for _ in range(count):
            self._credited_bytes += self._sizes.popleft()
        if self.has_room():
            self.waiters.wake()

    def cancel(self) -> None:
        self.is_wanted = False
        self.waiters.wake()
