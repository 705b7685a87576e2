from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import partial

from triton_python_backend_utils import InferenceRequest, InferenceResponse, ResponseIterator, TritonModelException
from triton_python_backend_utils._cuda import GPUS
from triton_python_backend_utils._server import LogLevel, Server

from . import control, gpu_inputs, protocol
from .calls import GpuReply, Recipient, Reply
from .frames import Wire
from .inbox import Inbox
from .jobs import Jobs
from .metrics import SharedRegistry
from .protocol import Answer
from .services import Services
from .tracebacks import shortened


class Link(Server):
    """The server, as the model's API sees it."""

    def __init__(self, services: Services, jobs: Jobs) -> None:
        self._channel = services.channel
        self._services = services
        self._jobs = jobs
        self.metrics = SharedRegistry(services.channel)

    def log(self, level: LogLevel, message: str) -> None:
        if self._channel.is_fork:
            print(message, file=sys.stderr)
        else:
            self._channel.log(level, shortened(message))

    def call(self, request: InferenceRequest) -> InferenceResponse:
        if self._jobs.would_block_others():
            # Nor could the server tell that a call which comes back to this instance will never be served.
            raise TritonModelException("exec() would block every overlapping execution: use `await async_exec()`")
        responses: list[InferenceResponse] = []
        if read := self._gpu_reader(request):
            reads: list[Callable[[], None]] = []
            self._send(request, GpuReply(self._services, read, responses.append, reads.append), {"keepsOnGpu": True})
            self._channel.wait_until(lambda: reads)
            reads.pop()()
            return responses.pop()
        self._send(request, Reply(self._services, responses.append), {})
        self._channel.wait_until(lambda: responses)
        return responses[0]

    def start_call(self, request: InferenceRequest, deliver: Callable[[InferenceResponse], None]) -> None:
        if read := self._gpu_reader(request):
            reaper = self._services.reaper
            reaper.start()
            self._send(request, GpuReply(self._services, read, deliver, reaper.run_soon), {"keepsOnGpu": True})
        else:
            self._send(request, Reply(self._services, deliver), {})
        self._channel.read_steadily()

    def stream(self, request: InferenceRequest) -> ResponseIterator:
        read = self._gpu_reader(request)
        inbox = Inbox(self._services, read or partial(protocol.read_response, self._services.arena))
        self._send(request, inbox, {"streams": True, "keepsOnGpu": True} if read else {"streams": True})
        return inbox.iterator()

    def load_model(self, name: str, config: str, files: Mapping[str, bytes]) -> None:
        control.ask(self._services, {"action": "load", "model": name, **({"config": config} if config else {})}, files)

    def unload_model(self, name: str, dependents: bool) -> None:
        control.ask(self._services, {"action": "unload", "model": name, "dependents": dependents}, {})

    def is_model_ready(self, name: str, version: int) -> bool:
        return control.ask(self._services, {"action": "ready", "model": name, "version": version}, {})

    def _gpu_reader(self, request: InferenceRequest) -> Callable[[Answer], InferenceResponse] | None:
        """None if the answers are to come in host memory."""
        services, preferred = self._services, request._preferred_memory
        if preferred:
            if preferred._gpu is None:
                return None
        elif not (services.takes_gpu_tensors or (GPUS and not all(tensor.is_cpu() for tensor in request._inputs))):
            return None
        return partial(gpu_inputs.read_answer, services.loans, services.arena, preferred._gpu if preferred else None)

    def _send(self, request: InferenceRequest, recipient: Recipient, extras: Wire) -> None:
        self._channel.refuse_fork("BLS")
        self._jobs.call(request, recipient, extras)
