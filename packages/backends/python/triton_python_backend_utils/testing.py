"""Runs a model.py in this process, with no server. Its exceptions reach the test as they are."""

from __future__ import annotations

import asyncio
import inspect
import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Union

from numpy.typing import NDArray

from . import _model, _server
from ._arguments import Parameters
from ._config import Config, ModelConfig
from ._datatypes import BYTES
from ._errors import TritonError, TritonModelException
from ._isolation import make_way_for
from ._request import InferenceRequest
from ._response import InferenceResponse
from ._strings import deserialize_bytes_tensor
from ._tensor import Tensor

__all__ = ["Arrays", "Fake", "Model", "outputs", "request"]

Arrays = Mapping[str, NDArray[Any]]
Fake = Callable[[Arrays], Union[Arrays, InferenceResponse]]
"""Stands in for a model that is called: from inputs to outputs, or to a response, which may have an error."""


def request(
    inputs: Arrays,
    *,
    requested_output_names: Collection[str] = (),
    parameters: Parameters | None = None,
    cancelled: bool = False,
    **options: Any,
) -> InferenceRequest:
    """A request as a client would send it. `options` are those of `InferenceRequest`, such as `request_id`."""
    built = InferenceRequest(
        inputs=_tensors(inputs), requested_output_names=requested_output_names, model_name="", **options
    )
    # Unlike a model, a client may send floats.
    built._parameters = dict(parameters or {})
    built._is_cancelled = lambda: cancelled
    return built


def outputs(response: InferenceResponse) -> Arrays:
    """Raises TritonModelException if the response has an error."""
    if error := response.error():
        raise TritonModelException(error.message())
    return _arrays(response.output_tensors())


class Model:
    """An initialized model. As a context manager, it is finalized at the end."""

    def __init__(
        self, path: str | PathLike[str], config: Config | None = None, fakes: Mapping[str, Fake] | None = None
    ) -> None:
        """`path` is MODEL/VERSION/model.py, `config` is in its JSON form, and `fakes` go by model name."""
        file = Path(path).absolute()
        version, folder = file.parent, file.parent.parent
        self.calls: list[InferenceRequest] = []
        """The requests that the model has sent to other models."""
        self._server = _FakeServer(str(version), fakes or {}, self.calls)
        given = ModelConfig(json.dumps({"name": folder.name, "parameters": {}, **(config or {})})).as_dict()
        make_way_for(version)
        with _server.using(self._server):
            model_class = _model.import_class(file, version)
            self.config = _model.complete_config(model_class, given) or given
            self.instance = model_class()
            if hasattr(self.instance, "initialize"):
                self.instance.initialize(
                    {
                        "model_config": json.dumps(self.config),
                        "model_name": self.config["name"],
                        "model_version": version.name,
                        "model_repository": str(folder),
                        "model_instance_name": f"{self.config['name']}_0",
                        "model_instance_kind": "CPU",
                        "model_instance_device_id": "0",
                    }
                )

    def infer(self, inputs: Arrays, **options: Any) -> Arrays:
        """One request, from arrays to arrays. `options` are those of `request`."""
        return outputs(self.execute([request(inputs, **options)])[0])

    def execute(self, requests: Sequence[InferenceRequest]) -> list[InferenceResponse]:
        """One batch. If the model is async, it runs on a new event loop."""
        with self._server.executing():
            returned = self._start(requests)
            return _model.responses_from(
                asyncio.run(returned) if inspect.iscoroutine(returned) else returned, len(requests)
            )

    async def execute_async(self, requests: Sequence[InferenceRequest]) -> list[InferenceResponse]:
        """One batch, on the test's own event loop."""
        with self._server.executing():
            returned = self._start(requests)
            return _model.responses_from(await returned if inspect.iscoroutine(returned) else returned, len(requests))

    def finalize(self) -> None:
        if hasattr(self.instance, "finalize"):
            with _server.using(self._server):
                self.instance.finalize()

    def __enter__(self) -> Model:  # noqa: PYI034 (Python 3.9 has no Self)
        return self

    def __exit__(self, *_: object) -> None:
        self.finalize()

    def _start(self, requests: Sequence[InferenceRequest]) -> object:
        for each in requests:
            each._outputs = each._outputs or [output["name"] for output in self.config["output"]]
        return self.instance.execute(list(requests))


class _FakeServer(_server.Server):
    def __init__(self, version_directory: str, fakes: Mapping[str, Fake], calls: list[InferenceRequest]) -> None:
        self.version_directory = version_directory
        self._fakes = fakes
        self._calls = calls
        self._executions = 0

    @contextmanager
    def executing(self) -> Iterator[None]:
        self._executions += 1
        try:
            with _server.using(self):
                yield
        finally:
            self._executions -= 1

    def call(self, request: InferenceRequest) -> InferenceResponse:
        if not self._executions:
            raise _server.outside_execute()
        self._calls.append(request)
        if request._model_name not in self._fakes:
            unknown = f"the test has no fake for model '{request._model_name}'"
            return InferenceResponse(error=TritonError(unknown, TritonError.NOT_FOUND))
        answer = self._fakes[request._model_name](_arrays(request.inputs()))
        if isinstance(answer, InferenceResponse):
            return answer
        wanted = request.requested_output_names() or answer
        return InferenceResponse(_tensors({name: array for name, array in answer.items() if name in wanted}))


def _tensors(arrays: Arrays) -> list[Tensor]:
    """Each is a copy in the form that would arrive from a server, where text is bytes."""
    return [Tensor(name, _as_received(Tensor(name, array))) for name, array in arrays.items()]


def _arrays(tensors: list[Tensor]) -> Arrays:
    return {tensor.name(): _as_received(tensor) for tensor in tensors}


def _as_received(tensor: Tensor) -> NDArray[Any]:
    if tensor._datatype is BYTES:
        return deserialize_bytes_tensor(tensor._binary).reshape(tensor.shape())
    return tensor.as_numpy().copy()
