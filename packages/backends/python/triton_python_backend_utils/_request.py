from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from typing import Any, Literal, NoReturn, overload

from . import _arguments, _server
from ._arguments import INT64, UINT32, UINT64, Parameters
from ._options import TRITONSERVER_REQUEST_RELEASE_ALL, InferenceTrace, PreferredMemory
from ._response import InferenceResponse, ResponseIterator
from ._tensor import Tensor, find
from ._unsupported import unsupported

# Triton's order of arguments puts two required ones after optional ones.
_REQUIRED: Any = None
_ZERO, _LATEST = 0, -1
_ANY_MEMORY = PreferredMemory()
_TRACE = InferenceTrace()


class InferenceRequest:
    """A request that the model was given, or one that it makes to call another model."""

    _is_cancelled: Callable[[], bool] | None = None

    def __init__(
        self,
        request_id: str = "",
        correlation_id: int | str = _ZERO,
        inputs: Sequence[Tensor] = _REQUIRED,
        requested_output_names: Collection[str] = (),
        model_name: str = _REQUIRED,
        model_version: int = _LATEST,
        flags: int = _ZERO,
        timeout: int = _ZERO,
        preferred_memory: PreferredMemory = _ANY_MEMORY,
        trace: InferenceTrace = _TRACE,
        parameters: Parameters | None = None,
    ) -> None:
        """No `requested_output_names` asks for all. `timeout` is in microseconds, and version -1 is the highest."""
        # A script makes one of these for each call, so arguments that are left at their defaults are not checked.
        if correlation_id is not _ZERO and not isinstance(correlation_id, str):
            correlation_id = _arguments.integer("correlation_id", correlation_id, UINT64)
        self._id = request_id if type(request_id) is str else _arguments.instance("request_id", request_id, str)
        self._correlation_id = correlation_id
        self._inputs = _arguments.list_of("inputs", inputs, Tensor)
        self._outputs = _arguments.list_of("requested_output_names", requested_output_names, str)
        self._model_name = _arguments.instance("model_name", model_name, str)
        self._model_version = (
            -1 if model_version is _LATEST else _arguments.integer("model_version", model_version, INT64)
        )
        self._flags = 0 if flags is _ZERO else _arguments.integer("flags", flags, UINT32)
        self._timeout = 0 if timeout is _ZERO else _arguments.integer("timeout", timeout, UINT64)
        self._parameters: Parameters = {} if parameters is None else _arguments.parameters(parameters)
        if preferred_memory is not _ANY_MEMORY or trace is not _TRACE:
            _arguments.instance("preferred_memory", preferred_memory, PreferredMemory)
            _arguments.instance("trace", trace, InferenceTrace)

    def inputs(self) -> list[Tensor]:
        return self._inputs.copy()

    def requested_output_names(self) -> set[str]:
        return set(self._outputs)

    def request_id(self) -> str:
        return self._id

    def correlation_id(self) -> int | str:
        return self._correlation_id

    def flags(self) -> int:
        return self._flags

    def set_flags(self, flags: int) -> None:
        self._flags = _arguments.integer("flags", flags, UINT32)

    def timeout(self) -> int:
        return self._timeout

    def parameters(self) -> str:
        """A JSON object."""
        return _arguments.to_json(self._parameters)

    def trace(self) -> InferenceTrace:
        return _TRACE

    def is_cancelled(self) -> bool:
        """True once nobody waits for the answer. Nothing interrupts a model, so long work should ask."""
        return self._is_cancelled is not None and self._is_cancelled()

    def get_response_sender(self) -> NoReturn:
        raise unsupported("Response senders")

    def set_release_flags(self, flags: int) -> None:
        if _arguments.integer("flags", flags, UINT32) != TRITONSERVER_REQUEST_RELEASE_ALL:
            raise unsupported("Rescheduled requests")

    @overload
    def exec(self, decoupled: Literal[False] = False) -> InferenceResponse: ...
    @overload
    def exec(self, decoupled: Literal[True]) -> ResponseIterator: ...
    def exec(self, decoupled: bool = False) -> InferenceResponse | ResponseIterator:
        """Calls the model and waits. A failure comes back as a response that `has_error()`."""
        response = _server.current().call(self)
        return ResponseIterator(response) if decoupled else response

    @overload
    def async_exec(self, decoupled: Literal[False] = False) -> asyncio.Future[InferenceResponse]: ...
    @overload
    def async_exec(self, decoupled: Literal[True]) -> asyncio.Future[ResponseIterator]: ...
    def async_exec(self, decoupled: bool = False) -> asyncio.Future[Any]:
        """Like `exec`, on a running event loop. The call starts now, not when it is awaited."""
        loop = asyncio.get_running_loop()
        future = loop.create_future()

        def resolve(response: InferenceResponse) -> None:
            if not future.done():
                future.set_result(ResponseIterator(response) if decoupled else response)

        def deliver(response: InferenceResponse) -> None:
            # The loop may have been closed without waiting for the answer.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(resolve, response)

        _server.current().start_call(self, deliver)
        return future

    def __repr__(self) -> str:
        return f"<InferenceRequest to {self._model_name!r} {self._inputs}>"


def get_input_tensor_by_name(inference_request: InferenceRequest, name: str) -> Tensor | None:
    return find(inference_request.inputs(), name)
