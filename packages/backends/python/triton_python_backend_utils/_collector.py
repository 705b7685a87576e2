"""Under test, what takes the place of the server at the other end of a response sender."""

from __future__ import annotations

import copy
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from typing import cast

import numpy as np

from . import _model
from ._config import Config
from ._request import InferenceRequest
from ._response import InferenceResponse
from ._sender import ResponseSender
from ._tensor import Tensor
from ._waking import Waiters, Wake


class Collector:
    """One request's responses. Its producer waits until the test has taken the last one that it sent."""

    def __init__(self, is_decoupled: bool, is_cancelled: bool) -> None:
        self.is_decoupled = is_decoupled
        self._is_cancelled = is_cancelled
        self._is_read = self.is_open = True
        self._responses: deque[InferenceResponse | BaseException] = deque()
        self._changed = threading.Condition()
        self._waiters = Waiters()

    def is_cancelled(self, index: int) -> bool:
        return self._is_cancelled

    def send(self, index: int, response: InferenceResponse | None, is_final: bool) -> None:
        with self._changed:
            if self.is_open and self._is_read and response is not None:
                # A producer may fill the same array again as soon as `send` returns.
                self._responses.append(_snapshot(response) if self.is_decoupled else response)
            self.is_open &= not is_final
            self._announce()

    def has_room(self, index: int) -> bool:
        return not (self._responses and self.is_open and self._is_read)

    def wait_for_room(self, index: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.has_room(index))

    def when_room(self, index: int, wake: Wake) -> None:
        self._waiters.add(wake, lambda: self.has_room(index))

    def take(self) -> InferenceResponse | None:
        """None after the last. It raises what the model raised."""
        with self._changed:
            self._changed.wait_for(lambda: self._responses or not self.is_open)
            response = self._responses.popleft() if self._responses else None
            self._announce()
        if isinstance(response, BaseException):
            raise response
        return response

    def leave(self) -> None:
        with self._changed:
            self._is_cancelled |= self.is_open
            self._is_read = False
            self._announce()

    def fail(self, error: BaseException) -> None:
        """Even after the final flag, so that no exception is hidden from the test."""
        with self._changed:
            self._responses.append(error)
            self._is_cancelled, self.is_open = True, False
            self._announce()

    def wait_for_end(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.is_open)

    def _announce(self) -> None:
        self._changed.notify_all()
        self._waiters.wake()


class Batch:
    """The requests of one `execute`."""

    def __init__(
        self, requests: Sequence[InferenceRequest], outputs: list[str], is_decoupled: bool, sequence_batching: Config
    ) -> None:
        self._sequence_batching = sequence_batching
        self.collectors = [Collector(is_decoupled, request.is_cancelled()) for request in requests]
        self._is_decoupled = is_decoupled
        # Copies, so that only the model holds them once it has returned.
        self.requests = list(map(copy.copy, requests))
        for request, collector in zip(self.requests, self.collectors):
            request._outputs = request._outputs or outputs
            request._sender = ResponseSender(collector, 0)
            dropped = InferenceResponse(error=_model.dropped(is_decoupled))
            weakref.finalize(request._sender, collector.send, 0, dropped, True)

    def settle(self, returned: object) -> None:
        """Leaves in `requests` those that are to run again."""
        responses = _model.responses_from(returned, len(self.requests), self._is_decoupled)
        requests, self.requests = self.requests, []
        for request, response in zip(requests, responses):
            sender = request.get_response_sender()
            collector = cast(Collector, sender._destination)
            if sender._is_rescheduled:
                is_iterative = self._sequence_batching.get("iterative_sequence", False)
                response = _model.refuse_rescheduling(response, is_iterative)
                if response is None and collector.is_cancelled(0):
                    collector.send(0, None, True)
                elif response is None and collector.is_open:
                    self.requests.append(self._next_iteration(request))
            collector.send(0, response, response is not None)

    def _next_iteration(self, request: InferenceRequest) -> InferenceRequest:
        """The test gives the controls of the first iteration. In later ones, START and END are false."""
        falses = {
            each["name"]: pair[0]
            for each in self._sequence_batching.get("control_input", [])
            for control in each["control"]
            if control.get("kind", "CONTROL_SEQUENCE_START") in ("CONTROL_SEQUENCE_START", "CONTROL_SEQUENCE_END")
            for field, pair in control.items()
            if field.endswith("_false_true") and pair
        }
        again = copy.copy(request)
        again._flags = 0
        again._inputs = [
            Tensor(each.name(), np.full_like(each.as_numpy(), falses[each.name()])) if each.name() in falses else each
            for each in request._inputs
        ]
        again.get_response_sender()._is_rescheduled = False
        return again

    def wait_for_end(self) -> None:
        for collector in self.collectors:
            collector.wait_for_end()


def _snapshot(response: InferenceResponse) -> InferenceResponse:
    taken = copy.copy(response)
    taken._tensors = [
        Tensor._of(each._name, each._datatype, *copy.deepcopy((each._array, each._binary)))
        for each in map(Tensor._on_host, taken._tensors)
    ]
    return taken
