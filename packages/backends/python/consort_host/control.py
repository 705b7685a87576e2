from __future__ import annotations

import base64
import itertools
from collections.abc import Mapping

from triton_python_backend_utils import TritonModelException

from .channel import Channel
from .protocol import Wire

# Well within the longest line that the server reads.
_PIECE_BYTES = 3 * 2**20


class Control:
    """Asks the server to load or unload a model, or whether one is ready, and waits for the answer."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._numbers = itertools.count()
        self._answers: dict[int, bool | Wire] = {}
        channel.handlers.update(controlled=self._answers.__setitem__)

    def ask(self, request: Wire, files: Mapping[str, bytes]) -> bool:
        self._channel.refuse_fork("Model control")
        call = next(self._numbers)
        for path, content in files.items():
            for start in range(0, len(content) or 1, _PIECE_BYTES):
                self._channel.send("file", call, path, base64.b64encode(content[start : start + _PIECE_BYTES]).decode())
        self._channel.send("control", call, request)
        self._channel.wait_until(lambda: call in self._answers)
        answer = self._answers.pop(call)
        if isinstance(answer, bool):
            return answer
        raise TritonModelException(answer["message"])
