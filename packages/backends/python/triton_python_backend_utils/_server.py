"""All that the API needs from whatever runs the model: the host process, the testing module, or nothing."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Literal

from ._errors import TritonModelException
from ._registry import Registry

if TYPE_CHECKING:
    from ._iterator import ResponseIterator
    from ._request import InferenceRequest
    from ._response import InferenceResponse

LogLevel = Literal["debug", "info", "warn", "error"]

_LOGGING_LEVELS = {"debug": logging.DEBUG, "info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}


def outside_execute() -> TritonModelException:
    return TritonModelException("BLS is only supported during the 'execute' function")


def _no_model() -> TritonModelException:
    return TritonModelException("no model is loaded: in a test, use triton_python_backend_utils.testing.Model")


class Server:
    """This base is what a model gets when it is merely imported. Any thread may call it."""

    version_directory: str | None = None
    metrics = Registry()

    def log(self, level: LogLevel, message: str) -> None:
        logging.getLogger(__package__).log(_LOGGING_LEVELS[level], message)

    def call(self, request: InferenceRequest) -> InferenceResponse:
        """Raises only while the model is not serving: in `initialize` or `finalize`, or with no server."""
        raise outside_execute()

    def start_call(self, request: InferenceRequest, deliver: Callable[[InferenceResponse], None]) -> None:
        """Like `call`, but the response goes to `deliver`, on any thread."""
        deliver(self.call(request))

    def stream(self, request: InferenceRequest) -> ResponseIterator:
        """Like `call`, for any number of responses. It does not wait for the first."""
        raise outside_execute()

    def load_model(self, name: str, config: str, files: Mapping[str, bytes]) -> None:
        raise _no_model()

    def unload_model(self, name: str, dependents: bool) -> None:
        raise _no_model()

    def is_model_ready(self, name: str, version: int) -> bool:
        """-1 is the highest version."""
        raise _no_model()


_in_context: ContextVar[Server | None] = ContextVar("server", default=None)
# A thread that the model starts has an empty context, and gets the last of these.
_in_use = [Server()]


def current() -> Server:
    return _in_context.get() or _in_use[-1]


def install(server: Server) -> None:
    """For the rest of the process's life."""
    _in_use[:] = [server]


@contextmanager
def using(server: Server) -> Iterator[None]:
    token = _in_context.set(server)
    _in_use.append(server)
    try:
        yield
    finally:
        _in_use.remove(server)
        _in_context.reset(token)


def get_model_dir() -> str:
    """The folder of the model's version."""
    directory = current().version_directory
    if directory is None:
        raise _no_model()
    return directory
