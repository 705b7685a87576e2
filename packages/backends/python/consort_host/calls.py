from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from functools import partial
from typing import Protocol

from triton_python_backend_utils import InferenceRequest, InferenceResponse, TritonError
from triton_python_backend_utils._cuda import GPUS

from . import protocol
from .frames import ANSWER, CALL, FINAL, READ, Wire, Words, encode
from .gpu_outputs import Export
from .lease import Lease
from .protocol import Answer
from .services import Services

_NO_JOB = 0


class Recipient(Protocol):
    """Hears the answers to a call, up to the last."""

    call: int

    def receive(self, answer: Answer) -> None: ...


class Reply:
    """The recipient of a call that has one response."""

    __slots__ = ("_deliver", "_services", "call")

    def __init__(self, services: Services, deliver: Callable[[InferenceResponse], None]) -> None:
        self.call = -1
        self._services = services
        self._deliver = deliver

    def receive(self, answer: Answer) -> None:
        response = protocol.read_response(self._services.arena, answer)
        if self.call != -1:
            self._services.channel.defer(encode(READ, (self.call,)))
        self._deliver(response)


class GpuReply:
    """Like Reply, for a response that may be on a GPU. Reading it waits for the server, which a handler must not do."""

    def __init__(
        self,
        services: Services,
        read: Callable[[Answer], InferenceResponse],
        deliver: Callable[[InferenceResponse], None],
        run_elsewhere: Callable[[Callable[[], None]], None],
    ) -> None:
        self.call = -1
        self._channel = services.channel
        self._read = read
        self._deliver = deliver
        self._run_elsewhere = run_elsewhere

    def receive(self, answer: Answer) -> None:
        self._run_elsewhere(partial(self._take, answer))

    def _take(self, answer: Answer) -> None:
        response = self._read(answer)
        if self.call != -1:
            self._channel.send(encode(READ, (self.call,)))
        self._deliver(response)


class Calls:
    """The model's calls to other models that have yet to get their last answer."""

    def __init__(self, services: Services) -> None:
        self._services = services
        # The calls that have no job share one lease at the server.
        self._writing = threading.Lock()
        self._numbers = itertools.count()
        self._recipients: dict[int, Recipient] = {}
        services.channel.handlers[ANSWER] = self._on_answer

    def send(self, job: int, lease: Lease, request: InferenceRequest, recipient: Recipient, extras: Wire) -> None:
        """Nothing else may write to the lease meanwhile."""
        indices = {tensor._name: at for at, tensor in enumerate(request._inputs)}
        loans, head = self._services.loans, [0, job]
        if loans.unused:
            loans.release_unused()
        export = Export.of(loans, request._inputs, indices, indices.values()) if GPUS else None
        words = lease.write_export(export, indices, head) if export else lease.write(request._inputs, indices, head)
        if isinstance(words, TritonError):
            return recipient.receive(Answer((0, FINAL), {"error": protocol.wire_failure(words)}))
        detail = protocol.call_detail(request, extras)
        words[0] = recipient.call = next(self._numbers)
        self._recipients[recipient.call] = recipient
        self._services.channel.send(encode(CALL, words, detail))

    def send_without_job(self, request: InferenceRequest, recipient: Recipient, extras: Wire) -> None:
        with self._writing:
            self.send(_NO_JOB, Lease(self._services, _NO_JOB, 0, 0), request, recipient, extras)

    def _on_answer(self, words: Words, detail: Wire) -> None:
        answer = Answer(words, detail)
        (self._recipients.pop(words[0]) if answer.is_last else self._recipients[words[0]]).receive(answer)
