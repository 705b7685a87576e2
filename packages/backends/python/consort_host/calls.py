from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from triton_python_backend_utils import InferenceResponse
from triton_python_backend_utils._model import failure

from . import protocol
from .channel import Channel
from .protocol import Wire


class Calls:
    """Questions to the server that wait for their answers: for a larger lease, or for another model's response."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._numbers = itertools.count()
        self._waiting: dict[int, Callable[[Any], None]] = {}
        channel.handlers.update(lease=self._on_lease, answer=self._on_answer)

    def grow(self, job: int, byte_length: int) -> list[int] | Wire:
        """Waits for a lease or a failure."""
        answers: list[list[int] | Wire] = []
        self._ask("grow", answers.append, job, byte_length)
        self._channel.wait_until(lambda: answers)
        return answers[0]

    def infer(
        self, job: int, model: str, version: int, request: Wire, deliver: Callable[[InferenceResponse], None]
    ) -> None:
        self._ask("infer", deliver, job, model, version, request)

    def _ask(self, kind: str, deliver: Callable[[Any], None], *fields: object) -> None:
        call = next(self._numbers)
        self._waiting[call] = deliver
        self._channel.send(kind, call, *fields)

    def _on_lease(self, call: int, lease: list[int] | Wire) -> None:
        self._waiting.pop(call)(lease)

    def _on_answer(self, call: int, wire: Wire) -> None:
        try:
            response = protocol.read_response(wire)
        except (MemoryError, OSError, ValueError) as error:
            response = failure(f"cannot read the response: {error!r}")
        if "outputs" in wire:
            self._channel.defer("read", call)
        self._waiting.pop(call)(response)
