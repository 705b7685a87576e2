from __future__ import annotations

from triton_python_backend_utils import Tensor, TritonError

from . import plain, protocol, region
from .calls import Calls
from .region import WireTensor


class Lease:
    """The range of the region that a job fills from the front. The server takes it apart in the order of the messages."""

    __slots__ = ("_calls", "_job", "_offset", "_room")

    def __init__(self, calls: Calls, job: int, extent: list[int]) -> None:
        self._calls = calls
        self._job = job
        self._offset, self._room = extent

    def put(self, tensors: list[Tensor]) -> list[WireTensor] | TritonError:
        return self.reserve(region.footprint(tensors)) or self.write(tensors)

    def put_plainly(self, tensors: list[Tensor]) -> bytes | None:
        """Gives their descriptions as JSON, or None if they need `put`."""
        limit = self._offset + self._room
        written = plain.write_tensors(tensors, self._offset, limit)
        if written is None:
            return None
        text, self._offset = written
        self._room = limit - self._offset
        return text

    def reserve(self, byte_length: int) -> TritonError | None:
        if byte_length <= self._room:
            return None
        self._room = 0
        extent = self._calls.grow(self._job, byte_length)
        if isinstance(extent, dict):
            return protocol.read_failure(extent)
        self._offset, self._room = extent
        return None

    def write(self, tensors: list[Tensor]) -> list[WireTensor] | TritonError:
        try:
            written, end = region.write(tensors, self._offset)
        except OSError as error:
            return TritonError(f"cannot write tensors to shared memory: {error}", TritonError.UNAVAILABLE)
        self._room -= end - self._offset
        self._offset = end
        return written
