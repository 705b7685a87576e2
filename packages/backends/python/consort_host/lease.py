from __future__ import annotations

from triton_python_backend_utils import InferenceResponse, Tensor, TritonError

from .arena import TYPE_NUMBERS, GpuBlock
from .channel import RequestError
from .gpu_outputs import Export, place
from .services import Services

_ALIGNMENT_BYTES = 64


class Lease:
    """The stretch of the arena that a job fills from the front. All the host tensors of a frame lie in one."""

    __slots__ = ("_job", "_services", "end", "offset")

    def __init__(self, services: Services, job: int, offset: int, byte_length: int) -> None:
        self._services = services
        self._job = job
        self.offset, self.end = offset, offset + byte_length

    def put(self, tensors: list[Tensor], indices: dict[str, int], words: list[int]) -> None:
        """
        Writes those that have an index, and adds their list to `words`. If `offset` is then past `end`, they did not fit:
        the frame is to be made again, after `grow`.
        """
        offset, count_at = self.offset, len(words)
        words.append(0)
        for tensor in tensors:
            if tensor._name in indices:
                binary, shape = tensor._binary, tensor._array.shape
                size = binary.nbytes
                if type(binary) is GpuBlock:
                    if not binary.memory:
                        binary.offset = offset
                    words += (indices[tensor._name], TYPE_NUMBERS[tensor._datatype.name])
                    words += (binary.memory, binary.offset, binary.byte_length, len(shape))
                else:
                    if offset + size <= self.end:
                        self._services.arena.memory[offset : offset + size] = binary
                    words += (indices[tensor._name], TYPE_NUMBERS[tensor._datatype.name], 0, offset, size, len(shape))
                words += shape
                words[count_at] += 1
                offset += size + -size % _ALIGNMENT_BYTES
        self.offset = offset

    def grow(self, byte_length: int) -> TritonError | None:
        self.offset = self.end = 0
        try:
            self.offset, room = self._services.channel.request("lease", job=self._job, byteLength=byte_length)
        except RequestError as refusal:
            return refusal.error
        self.end = self.offset + room
        return None

    def write(self, tensors: list[Tensor], indices: dict[str, int], head: list[int]) -> list[int] | TritonError:
        """For a frame with one list of tensors. Gives its words."""
        start, words = self.offset, head.copy()
        self.put(tensors, indices, words)
        if self.offset <= self.end:
            return words
        return self.grow(self.offset - start) or self.write(tensors, indices, head)

    def write_export(self, export: Export, indices: dict[str, int], head: list[int]) -> list[int] | TritonError:
        """Like `write`, for a list with GPU tensors."""
        words = place(self._services.loans, [export])[0] or self.write(export.tensors, indices, head)
        if isinstance(words, TritonError):
            return words
        if error := export.download(self._services.arena):
            return error
        export.hand_over()
        return words


def size_of(response: InferenceResponse | None, indices: dict[str, int]) -> int:
    """Of the outputs that the server takes from it."""
    if response is None or response._error:
        return 0
    return sum(tensor._binary.nbytes for tensor in response._tensors if tensor._name in indices)
