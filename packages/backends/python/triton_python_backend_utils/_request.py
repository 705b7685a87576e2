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
_ANY_MEMORY = PreferredMemory()
_TRACE = InferenceTrace()


class InferenceRequest:
    """A request that the model was given, or one that it makes to call another model."""

    _is_cancelled: Callable[[], bool] | None = None

    def __init__(
        self,
        request_id: str = "",
        correlation_id: int | str = 0,
        inputs: Sequence[Tensor] = _REQUIRED,
        requested_output_names: Collection[str] = (),
        model_name: str = _REQUIRED,
        model_version: int = -1,
        flags: int = 0,
        timeout: int = 0,
        preferred_memory: PreferredMemory = _ANY_MEMORY,
        trace: InferenceTrace = _TRACE,
        parameters: Parameters | None = None,
    ) -> None:
        """No `requested_output_names` asks for all. `timeout` is in microseconds, and version -1 is the highest."""
        if not isinstance(correlation_id, str):
            correlation_id = _arguments.integer("correlation_id", correlation_id, UINT64)
        self._id = _arguments.instance("request_id", request_id, str)
        self._correlation_id = correlation_id
        self._inputs = _arguments.list_of("inputs", inputs, Tensor)
        self._outputs = _arguments.list_of("requested_output_names", requested_output_names, str)
        self._model_name = _arguments.instance("model_name", model_name, str)
        self._model_version = _arguments.integer("model_version", model_version, INT64)
        self._flags = _arguments.integer("flags", flags, UINT32)
        self._timeout = _arguments.integer("timeout", timeout, UINT64)
        self._parameters = _arguments.parameters(parameters)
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
