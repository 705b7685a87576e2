"""Runs a model.py in this process, with no server. Its exceptions reach the test as they are."""

from __future__ import annotations

import asyncio
import inspect
import json
import threading
from collections.abc import Awaitable, Collection, Generator, Mapping, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from . import _model, _server
from ._arguments import Parameters
from ._collector import Batch, Collector
from ._config import Config, ModelConfig, using_decoupled_model_transaction_policy
from ._errors import TritonModelException
from ._fakes import Arrays, Fake, FakeServer, to_arrays, to_tensors
from ._isolation import make_way_for
from ._request import InferenceRequest
from ._response import InferenceResponse
from ._sender import ResponseSender

__all__ = ["Arrays", "Fake", "Model", "outputs", "request"]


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
        inputs=to_tensors(inputs), requested_output_names=requested_output_names, model_name="", **options
    )
    # Unlike a model, a client may send floats.
    built._parameters = dict(parameters or {})
    built._sender = ResponseSender(Collector(is_decoupled=False, is_cancelled=cancelled), 0)
    return built


def outputs(response: InferenceResponse) -> Arrays:
    """Raises TritonModelException if the response has an error."""
    if error := response.error():
        raise TritonModelException(error.message())
    return to_arrays(response.output_tensors())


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
        self._server = FakeServer(str(version), fakes or {}, self.calls)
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
        batch = self._batch(requests)
        self._run(batch)
        return _answers(batch)

    async def execute_async(self, requests: Sequence[InferenceRequest]) -> list[InferenceResponse]:
        """One batch, on the test's own event loop."""
        batch = self._batch(requests)
        with self._server.executing():
            await self._settle(batch, self.instance.execute(list(batch.requests)))
        return _answers(batch)

    def stream(self, inputs: Arrays, **options: Any) -> Generator[Arrays, None, None]:
        """Like `infer`, for each of a decoupled model's responses."""
        with closing(self.responses(request(inputs, **options))) as responses:
            yield from map(outputs, responses)

    def responses(self, request: InferenceRequest) -> Generator[InferenceResponse, None, None]:
        """The model runs on a thread. Closing the generator cancels the request, and waits for its stream to end."""
        batch = self._batch([request], may_stream=True)
        [collector] = batch.collectors

        def run() -> None:
            try:
                self._run(batch)
            except BaseException as error:
                collector.fail(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            yield from iter(collector.take, None)
        finally:
            collector.leave()
            thread.join()
        # What `execute` raised after the final flag.
        collector.take()

    def finalize(self) -> None:
        if hasattr(self.instance, "finalize"):
            with _server.using(self._server):
                self.instance.finalize()

    def __enter__(self) -> Model:  # noqa: PYI034 (Python 3.9 has no Self)
        return self

    def __exit__(self, *_: object) -> None:
        self.finalize()

    def _batch(self, requests: Sequence[InferenceRequest], may_stream: bool = False) -> Batch:
        is_decoupled = using_decoupled_model_transaction_policy(self.config)
        if is_decoupled and not may_stream:
            raise TritonModelException("the model is decoupled: use `stream` or `responses`")
        names = [output["name"] for output in self.config["output"]]
        return Batch(requests, names, is_decoupled, self.config.get("sequence_batching", {}))

    def _run(self, batch: Batch) -> None:
        with self._server.executing():
            returned = self.instance.execute(list(batch.requests))
            if inspect.iscoroutine(returned):
                asyncio.run(self._settle(batch, returned))
            else:
                batch.settle(returned)
                while batch.requests:
                    batch.settle(self.instance.execute(list(batch.requests)))
                batch.wait_for_end()

    async def _settle(self, batch: Batch, returned: object) -> None:
        """The loop goes on until the end, for the tasks that `execute` has left behind."""
        while True:
            batch.settle(await returned if isinstance(returned, Awaitable) else returned)
            if not batch.requests:
                break
            returned = self.instance.execute(list(batch.requests))
        await asyncio.to_thread(batch.wait_for_end)


def _answers(batch: Batch) -> list[InferenceResponse]:
    return [response for collector in batch.collectors for response in iter(collector.take, None)]
