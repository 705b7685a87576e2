"""
The short way out for the usual message: small tensors that fit their lease, with no error and no parameters. It gives the
bytes that the general way would, with a fraction of the calls, which for a small model are most of a request's time.
"""

from __future__ import annotations

from functools import lru_cache

from triton_python_backend_utils import InferenceRequest, InferenceResponse, Tensor

from .codec import encode
from .protocol import Wire, requested
from .region import ALIGNMENT_BYTES, front

RESULT = b'["result",%d,[%d,%d,%d],[%b]]\n'
SEND = b'["send",%d,%d,{"outputs":[%b]},false]\n'
INFER = b'["infer",%d,%d,%b"inputs":[%b]}]\n'


def write_tensors(tensors: list[Tensor], offset: int, limit: int) -> tuple[bytes, int] | None:
    """Gives their descriptions as JSON and where they end, or None unless they fit below `limit` and in the mapping."""
    written = []
    for tensor in tensors:
        binary = tensor._binary
        size = binary.nbytes
        end = offset + size
        if end > limit or end >= front.byte_length:
            return None
        front.memory[offset:end] = binary  # type: ignore[call-overload]
        written.append(_tensor_template(tensor._name, tensor._datatype.name, tensor._array.shape) % (offset, size))
        offset = end + -end % ALIGNMENT_BYTES
    return b",".join(written), offset


def write_outcomes(returned: object, requests: list[Wire], extent: list[int]) -> bytes | None:
    """Gives them as JSON, or None for a result of another kind. The lease is then still all free."""
    if type(returned) is not list or len(returned) != len(requests):
        return None
    offset, room = extent
    limit = offset + room
    outcomes = []
    for response, request in zip(returned, requests):
        if type(response) is not InferenceResponse or response._error or response._parameters:
            return None
        written = write_tensors(requested(response, request), offset, limit)
        if written is None:
            return None
        text, offset = written
        outcomes.append(b'{"outputs":[%b]}' % text)
    return b",".join(outcomes)


def call_head(request: InferenceRequest) -> bytes:
    """What goes between a call's job and its inputs."""
    return _call_head(request._model_name, request._model_version, *request._outputs)


@lru_cache(maxsize=256)
def _call_head(model: str, version: int, *outputs: str) -> bytes:
    return encode((model, version, {"outputs": list(dict.fromkeys(outputs))}))[1:-3] + b","


@lru_cache(maxsize=256)
def _tensor_template(name: str, datatype: str, shape: tuple[int, ...]) -> bytes:
    return encode((name, datatype, shape))[:-2].replace(b"%", b"%%") + b",%d,%d]"
