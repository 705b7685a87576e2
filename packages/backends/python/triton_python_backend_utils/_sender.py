from __future__ import annotations

from functools import partial
from typing import Protocol

from . import _arguments, _waking
from ._errors import TritonModelException
from ._options import TRITONSERVER_RESPONSE_COMPLETE_FINAL
from ._response import InferenceResponse
from ._waking import Wake


class Destination(Protocol):
    """Where the responses of one batch go. `index` is a request's place in it, and any thread may call."""

    is_decoupled: bool

    def is_cancelled(self, index: int) -> bool: ...

    def send(self, index: int, response: InferenceResponse | None, is_final: bool) -> None:
        """Never waits for the reader."""

    def has_room(self, index: int) -> bool:
        """True as well once the stream is closed or cancelled."""

    def wait_for_room(self, index: int) -> None: ...

    def when_room(self, index: int, wake: Wake) -> None: ...


class Origin(Protocol):
    """The batch that a request came in."""

    def sender(self, index: int) -> ResponseSender: ...


def closed() -> TritonModelException:
    return TritonModelException("Unable to send response. Response sender has been closed.")


class ResponseSender:
    """Answers one request, from any thread, during `execute` or after it has returned."""

    __slots__ = ("__weakref__", "_destination", "_has_responded", "_index", "_is_closed", "_is_rescheduled")

    def __init__(self, destination: Destination, index: int) -> None:
        self._destination = destination
        self._index = index
        self._has_responded = self._is_closed = self._is_rescheduled = False

    def send(self, response: InferenceResponse | None = None, flags: int = 0) -> None:
        """Sends, and then waits while the reader is too far behind. After a cancellation it drops the response."""
        if self._pass_on(response, flags):
            self._destination.wait_for_room(self._index)

    async def async_send(self, response: InferenceResponse | None = None, flags: int = 0) -> None:
        """Like `send`, but the event loop goes on while it waits."""
        if self._pass_on(response, flags):
            destination, index = self._destination, self._index
            await _waking.until(partial(destination.has_room, index), partial(destination.when_room, index))

    def is_cancelled(self) -> bool:
        """True once nobody listens. The stream must still be ended."""
        return self._destination.is_cancelled(self._index)

    def _pass_on(self, response: InferenceResponse | None, flags: int) -> bool:
        """Says whether more responses may follow."""
        if response is not None and type(response) is not InferenceResponse:
            _arguments.instance("response", response, InferenceResponse)
        is_final = (type(flags) is not int or flags != 0) and _is_final(flags)
        if self._is_closed:
            raise closed()
        if response is None and not is_final:
            raise TritonModelException("A response must be provided when the response flags are zero.")
        destination = self._destination
        if destination.is_decoupled:
            self._is_closed = is_final
            destination.send(self._index, response, is_final)
            return not is_final

        if response is None and not self._has_responded:
            raise TritonModelException("A non-decoupled model cannot send complete final before sending a response.")
        if response is not None and self._has_responded:
            raise TritonModelException("A non-decoupled model cannot send more than one response.")
        self._has_responded, self._is_closed = True, is_final
        # Its one response is all that the caller waits for, so a final flag that follows alone says nothing.
        if response is not None:
            destination.send(self._index, response, True)
        return False


def _is_final(flags: int) -> bool:
    if type(flags) is int and flags == TRITONSERVER_RESPONSE_COMPLETE_FINAL:
        return True
    number = _arguments.integer("flags", flags, _arguments.UINT32)
    if number not in (0, TRITONSERVER_RESPONSE_COMPLETE_FINAL):
        raise TritonModelException(f"Unable to send response. Unsupported flag provided: {number}.")
    return number != 0
