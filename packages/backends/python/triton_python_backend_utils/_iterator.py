from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from typing import Protocol

from . import _waking
from ._response import InferenceResponse
from ._waking import Wake


class Source(Protocol):
    """Where the responses to one streamed call come from."""

    def take(self) -> InferenceResponse | None:
        """Waits for the next. None after the last."""

    def is_ready(self) -> bool:
        """Whether `take` would not wait."""

    def when_ready(self, wake: Wake) -> None: ...

    def cancel(self) -> None: ...


class ResponseIterator(Iterator[InferenceResponse], AsyncIterator[InferenceResponse]):
    """What a call with `decoupled=True` gives. The last response may have no tensors."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def __next__(self) -> InferenceResponse:
        response = self._source.take()
        if response is None:
            raise StopIteration
        return response

    async def __anext__(self) -> InferenceResponse:
        await _waking.until(self._source.is_ready, self._source.when_ready)
        response = self._source.take()
        if response is None:
            raise StopAsyncIteration
        return response

    def cancel(self) -> None:
        """Unless the call has ended, a CANCELLED error follows the responses that are already under way."""
        self._source.cancel()
