from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import partial
from typing import Protocol

from triton_python_backend_utils import InferenceResponse

from . import protocol
from .frames import ANSWER, READ, Wire, Words, encode
from .protocol import Answer
from .services import Services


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
        self._numbers = itertools.count()
        self._recipients: dict[int, Recipient] = {}
        services.channel.handlers[ANSWER] = self._on_answer

    def expect(self, recipient: Recipient) -> int:
        """Gives the number for a call whose answers are to go to `recipient`."""
        call = recipient.call = next(self._numbers)
        self._recipients[call] = recipient
        return call

    def _on_answer(self, words: Words, detail: Wire) -> None:
        answer = Answer(words, detail)
        (self._recipients.pop(words[0]) if answer.is_last else self._recipients[words[0]]).receive(answer)
