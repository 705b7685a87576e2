"""
The short way out for the usual result: tensors that fit their lease, with no error and no parameters. It gives the bytes
that the general way would, with a fraction of the calls, which for a small model are most of a request's time.
"""

from __future__ import annotations

from functools import lru_cache

from triton_python_backend_utils import InferenceResponse

from .codec import encode
from .protocol import Wire, requested
from .region import ALIGNMENT_BYTES, front

RESULT = b'["result",%d,[%d,%d,%d],[%b]]\n'


def write(returned: object, requests: list[Wire], extent: list[int]) -> bytes | None:
    """Gives the outcomes as JSON, or None for a result of another kind. The lease is then still all free."""
    if type(returned) is not list or len(returned) != len(requests):
        return None
    offset = extent[0]
    limit = offset + extent[1]
    if limit > front.byte_length:
        return None
    outcomes = []
    for response, request in zip(returned, requests):
        if type(response) is not InferenceResponse or response._error or response._parameters:
            return None
        written = []
        for tensor in requested(response, request):
            binary = tensor._binary
            size = binary.nbytes
            end = offset + size
            if end > limit:
                return None
            front.memory[offset:end] = binary  # type: ignore[call-overload]
            written.append(_template(tensor._name, tensor._datatype.name, tensor._array.shape) % (offset, size))
            offset = end + -end % ALIGNMENT_BYTES
        outcomes.append(b'{"outputs":[%b]}' % b",".join(written))
    return b",".join(outcomes)


@lru_cache(maxsize=256)
def _template(name: str, datatype: str, shape: tuple[int, ...]) -> bytes:
    return encode((name, datatype, shape))[:-2].replace(b"%", b"%%") + b",%d,%d]"
