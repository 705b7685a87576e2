from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable

from triton_python_backend_utils import InferenceRequest, InferenceResponse, TritonModelException
from triton_python_backend_utils._server import LogLevel, Server

from .channel import Channel
from .jobs import Jobs
from .tracebacks import shortened

# While answers come this fast, falling asleep and waking again is a large part of each call.
_QUICK_CALL_SECONDS = 0.002
_AWAKE_SECONDS = 0.001


class Link(Server):
    """The server, as the model's API sees it."""

    def __init__(self, channel: Channel, jobs: Jobs) -> None:
        self._channel = channel
        self._jobs = jobs
        self._is_fork = False
        self._was_quick = False
        os.register_at_fork(after_in_child=self._on_fork)

    def log(self, level: LogLevel, message: str) -> None:
        if self._is_fork:
            print(message, file=sys.stderr)
        else:
            self._channel.send("log", level, shortened(message))

    def call(self, request: InferenceRequest) -> InferenceResponse:
        if self._jobs.would_block_others():
            # Nor could the server tell that a call which comes back to this instance will never be served.
            raise TritonModelException("exec() would block every overlapping execution: use `await async_exec()`")
        responses: list[InferenceResponse] = []
        self._send(request, responses.append)
        sent = time.perf_counter()
        if self._was_quick and not responses:
            self._channel.stay_awake(sent + _AWAKE_SECONDS)
        self._channel.wait_until(lambda: responses)
        self._was_quick = time.perf_counter() - sent < _QUICK_CALL_SECONDS
        return responses[0]

    def start_call(self, request: InferenceRequest, deliver: Callable[[InferenceResponse], None]) -> None:
        self._send(request, deliver)
        self._channel.read_steadily()

    def _send(self, request: InferenceRequest, deliver: Callable[[InferenceResponse], None]) -> None:
        if self._is_fork:
            raise TritonModelException("BLS is not supported in a process that the model forked")
        self._jobs.call(request, deliver)

    def _on_fork(self) -> None:
        self._is_fork = True
