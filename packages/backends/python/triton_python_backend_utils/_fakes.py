"""Under test, what takes the place of the other models."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Union

from numpy.typing import NDArray

from . import _server
from ._datatypes import BYTES
from ._errors import TritonError, TritonModelException
from ._iterator import ResponseIterator
from ._registry import Registry
from ._request import InferenceRequest
from ._response import InferenceResponse
from ._strings import deserialize_bytes_tensor
from ._tensor import Tensor
from ._waking import Wake

Arrays = Mapping[str, NDArray[Any]]
_Answer = Union[Arrays, InferenceResponse]
Fake = Callable[[Arrays], Union[_Answer, Iterable[_Answer]]]
"""Stands in for a model that is called: from inputs to outputs, to a response, or to a stream of either."""


class FakeServer(_server.Server):
    def __init__(self, version_directory: str, fakes: Mapping[str, Fake], calls: list[InferenceRequest]) -> None:
        self.version_directory = version_directory
        self.metrics = Registry()
        self._fakes = fakes
        self._calls = calls
        self._unloaded: set[str] = set()
        self._executions: list[None] = []

    @contextmanager
    def executing(self) -> Iterator[None]:
        self._executions.append(None)
        try:
            with _server.using(self):
                yield
        finally:
            self._executions.pop()

    def call(self, request: InferenceRequest) -> InferenceResponse:
        answer = self._ask(request)
        if isinstance(answer, (Mapping, InferenceResponse)):
            return _response(answer, request)
        refusal = f"the fake for model '{request._model_name}' streams: call it with `decoupled=True`"
        return InferenceResponse(error=TritonError(refusal, TritonError.UNSUPPORTED))

    def stream(self, request: InferenceRequest) -> ResponseIterator:
        return ResponseIterator(_FakeStream(self._ask(request), request))

    def load_model(self, name: str, config: str, files: Mapping[str, bytes]) -> None:
        if name not in self._fakes:
            raise TritonModelException(f"failed to load '{name}': the test has no fake for it")
        self._unloaded.discard(name)

    def unload_model(self, name: str, dependents: bool) -> None:
        self._unloaded.add(name)

    def is_model_ready(self, name: str, version: int) -> bool:
        return name in self._fakes and name not in self._unloaded

    def _ask(self, request: InferenceRequest) -> _Answer | Iterable[_Answer]:
        if not self._executions:
            raise _server.outside_execute()
        self._calls.append(request)
        if request._model_name not in self._fakes:
            unknown = f"the test has no fake for model '{request._model_name}'"
            return InferenceResponse(error=TritonError(unknown, TritonError.NOT_FOUND))
        if request._model_name in self._unloaded:
            unloaded = f"Request for unknown model: '{request._model_name}' has no available versions"
            return InferenceResponse(error=TritonError(unloaded, TritonError.NOT_FOUND))
        return self._fakes[request._model_name](to_arrays(request.inputs()))


class _FakeStream:
    """It ends with an empty response, since a real stream may, and a script has to expect that."""

    def __init__(self, answer: _Answer | Iterable[_Answer], request: InferenceRequest) -> None:
        self._request = request
        self._answers: Iterator[_Answer] = iter(())
        self._last: _Answer | None = InferenceResponse()
        if isinstance(answer, (Mapping, InferenceResponse)):
            self._last = answer
        else:
            self._answers = iter(answer)

    def take(self) -> InferenceResponse | None:
        answer = next(self._answers, None)
        if answer is None:
            answer, self._last = self._last, None
        return None if answer is None else _response(answer, self._request)

    def is_ready(self) -> bool:
        return True

    def when_ready(self, wake: Wake) -> None:
        wake()

    def cancel(self) -> None:
        if isinstance(self._answers, Generator):
            self._answers.close()
        self._answers = iter(())
        if self._last is not None:
            self._last = InferenceResponse(error=TritonError("the call was cancelled", TritonError.CANCELLED))


def _response(answer: _Answer, request: InferenceRequest) -> InferenceResponse:
    if isinstance(answer, InferenceResponse):
        return answer
    wanted = request.requested_output_names() or answer
    return InferenceResponse(to_tensors({name: array for name, array in answer.items() if name in wanted}))


def to_tensors(arrays: Arrays) -> list[Tensor]:
    """Each is a copy in the form that would arrive from a server, where text is bytes. One on a GPU is shared."""
    given = [
        (Tensor.from_dlpack if hasattr(array, "__dlpack__") else Tensor)(name, array) for name, array in arrays.items()
    ]
    return [Tensor(tensor._name, _as_received(tensor)) if tensor.is_cpu() else tensor for tensor in given]


def to_arrays(tensors: list[Tensor]) -> Arrays:
    return {tensor.name(): _as_received(tensor) for tensor in tensors}


def _as_received(tensor: Tensor) -> NDArray[Any]:
    if tensor._datatype is BYTES:
        return deserialize_bytes_tensor(tensor._binary).reshape(tensor.shape())
    return tensor._on_host().as_numpy().copy()
