"""A rescheduled request has one sender in all its iterations, whose stream belongs to the job of the first."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

from triton_python_backend_utils import InferenceResponse, ResponseSender
from triton_python_backend_utils._waking import Wake

if TYPE_CHECKING:
    from .outbox import Outbox


class Rescheduled:
    """The senders of the requests that are to come again, by correlation id."""

    def __init__(self) -> None:
        self._kept: dict[int | str, tuple[Outbox, ResponseSender]] = {}
        self._changing = threading.Lock()

    def keep(self, correlation_id: int | str, outbox: Outbox, sender: ResponseSender) -> None:
        with self._changing:
            self._kept[correlation_id] = outbox, sender

    def forget(self, correlation_id: int | str, outbox: Outbox, index: int) -> None:
        """A cancelled request's id may belong to a new request by now."""
        with self._changing:
            kept = self._kept.get(correlation_id)
            if kept and kept[0] is outbox and kept[1]._index == index:
                del self._kept[correlation_id]

    def resume(self, correlation_id: int | str, is_decoupled: bool) -> tuple[Outbox | None, ResponseSender]:
        """There is no outbox if the stream has ended while the iteration was on its way."""
        outbox, sender = self._kept.get(correlation_id) or (None, ResponseSender(_Ended(is_decoupled), 0))
        sender._is_rescheduled = False
        return outbox, sender


class _Ended:
    """A destination that nobody listens to."""

    def __init__(self, is_decoupled: bool) -> None:
        self.is_decoupled = is_decoupled

    def is_cancelled(self, index: int) -> bool:
        return True

    def send(self, index: int, response: InferenceResponse | None, is_final: bool) -> None:
        pass

    def has_room(self, index: int) -> bool:
        return True

    def wait_for_room(self, index: int) -> None:
        pass

    def when_room(self, index: int, wake: Wake) -> None:
        wake()
