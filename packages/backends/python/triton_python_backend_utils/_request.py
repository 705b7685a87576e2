from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any, Literal, overload

from . import _arguments, _server, _waking
from ._arguments import INT64, NO_PARAMETERS, UINT32, UINT64, Parameters
from ._errors import Text, TritonModelException, text
from ._iterator import ResponseIterator
from ._lazy import asyncio
from ._options import TRITONSERVER_REQUEST_RELEASE_RESCHEDULE, InferenceTrace, PreferredMemory
from ._response import InferenceResponse
from ._sender import Origin, ResponseSender
from ._tensor import Tensor, find

# Triton's order of arguments puts two required ones after optional ones.
_REQUIRED: Any = None
_ZERO, _LATEST = 0, -1
_ANY_MEMORY = PreferredMemory()
_TRACE = InferenceTrace()


class InferenceRequest:
    """A request that the model was given, or one that it makes to call another model."""

    # Most requests leave these as they are, and so need not set them.
    _id = ""
    _correlation_id: int | str = 0
    _flags = 0
    _timeout = 0
    _parameters: Parameters = NO_PARAMETERS
    _origin: Origin | None = None
    _index = 0
    _carrier: str | None = None
    _trace = _TRACE
    _preferred_memory: PreferredMemory | None = None

    def __init__(
        self,
        request_id: Text = "",
        correlation_id: int | str = _ZERO,
        inputs: Sequence[Tensor] = _REQUIRED,
        requested_output_names: Collection[Text] = (),
        model_name: Text = _REQUIRED,
        model_version: int = _LATEST,
        flags: int = _ZERO,
        timeout: int = _ZERO,
        preferred_memory: PreferredMemory = _ANY_MEMORY,
        trace: InferenceTrace = _TRACE,
        parameters: Parameters | None = None,
    ) -> None:
        """No `requested_output_names` asks for all. `timeout` is in microseconds, and version -1 is the highest."""
        # A script makes one of these for each call, so arguments that are left at their defaults are not checked.
        if correlation_id is not _ZERO:
            self._correlation_id = _arguments.correlation_id(correlation_id)
        self._id = request_id if type(request_id) is str else text("request_id", request_id)
        self._inputs = _arguments.list_of("inputs", inputs, Tensor)
        self._outputs = _arguments.texts("requested_output_names", requested_output_names)
        self._model_name = model_name if type(model_name) is str else text("model_name", model_name)
        self._model_version = (
            -1 if model_version is _LATEST else _arguments.integer("model_version", model_version, INT64)
        )
        if flags is not _ZERO:
            self._flags = _arguments.integer("flags", flags, UINT32)
        if timeout is not _ZERO:
            self._timeout = _arguments.integer("timeout", timeout, UINT64)
        if parameters is not None:
            self._parameters = _arguments.parameters(parameters)
        if preferred_memory is not _ANY_MEMORY:
            self._preferred_memory = _arguments.instance("preferred_memory", preferred_memory, PreferredMemory)
        if trace is not _TRACE:
            self._trace = _arguments.instance("trace", trace, InferenceTrace)

    @property
    def _sender(self) -> ResponseSender | None:
        """Made on first use. Threads that race for it get the same one."""
        sender: ResponseSender | None = vars(self).get("_made_sender")
        if sender is None and self._origin:
            sender = vars(self).setdefault("_made_sender", self._origin.sender(self._index))
        return sender

    @_sender.setter
    def _sender(self, sender: ResponseSender) -> None:
        self._made_sender = sender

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
        if self._sender is None:
            return self._trace
        trace = InferenceTrace()
        trace._carrier, trace._sender = self._carrier, self._sender
        return trace

    def is_cancelled(self) -> bool:
        """True once nobody waits for the answer. Nothing interrupts a model, so long work should ask."""
        return self._sender is not None and self._sender.is_cancelled()

    def get_response_sender(self) -> ResponseSender:
        if self._sender is None:
            raise TritonModelException("a request that was not given to execute has no response sender")
        return self._sender

    def set_release_flags(self, flags: int) -> None:
        """With RESCHEDULE, an iterative model gets this request again. It counts only until `execute` returns."""
        number = _arguments.integer("flags", flags, UINT32)
        if sender := self._sender:
            sender._is_rescheduled = bool(number & TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)

    @overload
    def exec(self, decoupled: Literal[False] = False) -> InferenceResponse: ...
    @overload
    def exec(self, decoupled: Literal[True]) -> ResponseIterator: ...
    def exec(self, decoupled: bool = False) -> InferenceResponse | ResponseIterator:
        """Calls the model and waits. A failure comes back as a response that `has_error()`."""
        server = _server.current()
        return server.stream(self) if decoupled else server.call(self)

    @overload
    def async_exec(self, decoupled: Literal[False] = False) -> asyncio.Future[InferenceResponse]: ...
    @overload
    def async_exec(self, decoupled: Literal[True]) -> asyncio.Future[ResponseIterator]: ...
    def async_exec(self, decoupled: bool = False) -> asyncio.Future[Any]:
        """Like `exec`, on a running event loop. The call starts now, not when it is awaited."""
        future: asyncio.Future[Any]
        future, deliver = _waking.pending(asyncio.get_running_loop())
        if not decoupled:
            _server.current().start_call(self, deliver)
            return future

        # It resolves with the first response, so that a plain `for` does not hold up the loop until then.
        iterator = _server.current().stream(self)
        source = iterator._source
        future.add_done_callback(lambda done: source.cancel() if done.cancelled() else None)
        source.when_ready(lambda: deliver(iterator))
        return future

    def __getstate__(self) -> dict[str, Any]:
        """A copy shares the sender, so that the stream stays open for as long as either is held."""
        sender = self._sender
        return {**vars(self), "_origin": None, "_made_sender": sender} if sender else vars(self)

    def __repr__(self) -> str:
        return f"<InferenceRequest to {self._model_name!r} {self._inputs}>"


def get_input_tensor_by_name(inference_request: InferenceRequest, name: str) -> Tensor | None:
    return find(
        inference_request._inputs if type(inference_request) is InferenceRequest else inference_request.inputs(), name
    )
