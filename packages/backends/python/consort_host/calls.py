from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Protocol

from triton_python_backend_utils import InferenceResponse

from . import protocol
from .channel import Channel
from .protocol import Wire


class Recipient(Protocol):
    """Hears the answers to a call, up to the last."""

    call: int

    def receive(self, wire: Wire) -> None: ...


class Reply:
    """The recipient of a call that has one response."""

    __slots__ = ("_channel", "_deliver", "call")

    def __init__(self, channel: Channel, deliver: Callable[[InferenceResponse], None]) -> None:
        self.call = -1
        self._channel = channel
        self._deliver = deliver

    def receive(self, wire: Wire) -> None:
        response = protocol.read_response(wire)
        if "outputs" in wire:
            self._channel.defer_line(b'["read",%d]\n' % self.call)
        self._deliver(response)


class Calls:
    """Questions to the server that wait for their answers: for a larger lease, or for another model's responses."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._numbers = itertools.count()
        self._leases: dict[int, list[int] | Wire] = {}
        self._recipients: dict[int, Recipient] = {}
        channel.handlers.update(lease=self._leases.__setitem__, answer=self._on_answer)

    def grow(self, job: int, byte_length: int) -> list[int] | Wire:
        """Waits for a lease or a failure."""
        call = next(self._numbers)
        self._channel.send("grow", call, job, byte_length)
        self._channel.wait_until(lambda: call in self._leases)
        return self._leases.pop(call)

    def expect(self, recipient: Recipient) -> int:
        """Gives the number for a call to a model, whose answers are to go to `recipient`."""
        call = recipient.call = next(self._numbers)
        self._recipients[call] = recipient
        return call

    def _on_answer(self, call: int, wire: Wire) -> None:
        recipient = self._recipients.pop(call) if protocol.is_last(wire) else self._recipients[call]
        recipient.receive(wire)
