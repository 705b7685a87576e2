"""Takes the GPU tensors that a model sends to the server's memory: to a GPU arena, or else down to the job's lease."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from numpy import ndarray
from triton_python_backend_utils import Tensor, TritonError
from triton_python_backend_utils._cuda import Gpu
from triton_python_backend_utils._gpu_array import GpuArray

from .arena import Arena, GpuBlock
from .loans import TRANSFER_ERRORS, Loan, Loans


class Export:
    """
    The tensors of one response or call. The steps are `place`, laying out `tensors` in the lease, `download` and
    `hand_over`. One that is dropped before the last step releases what it has borrowed.
    """

    def __init__(self, loans: Loans, tensors: list[Tensor], indices: dict[str, int], may_stay: Collection[int]) -> None:
        self.tensors: list[Tensor] = []
        """Those that are sent, with a GpuBlock in the place of each GpuArray."""
        self.staying: list[tuple[GpuArray, GpuBlock]] = []
        self.borrowed: list[Loan] = []
        self.sources: list[tuple[int, GpuArray, GpuBlock]] = []
        self._loans = loans
        for tensor in tensors:
            source, index = tensor._array, indices.get(tensor._name)
            if index is not None and isinstance(source, GpuArray):
                block = GpuBlock(0, 0, source.shape, source.nbytes)
                tensor = Tensor._of(tensor._name, tensor._datatype, block, block)
                self.sources.append((index, source, block))
                if index in may_stay:
                    self.staying.append((source, block))
            self.tensors.append(tensor)

    @staticmethod
    def of(loans: Loans, tensors: list[Tensor], indices: dict[str, int], may_stay: Collection[int]) -> Export | None:
        """None if all that are sent are in host memory."""
        export = Export(loans, tensors, indices, may_stay)
        return export if export.sources else None

    @property
    def downloads(self) -> list[tuple[int, int]]:
        """The index and the GPU of each tensor that does not stay."""
        return [(index, source.gpu.number) for index, source, block in self.sources if not block.memory]

    def download(self, arena: Arena) -> TritonError | None:
        try:
            for _, source, block in self.sources:
                if not block.memory:
                    target: Any = ndarray(source.nbytes, "uint8", arena.memory, block.offset)
                    source.gpu.download(target, source.address)
                    self._loans.count_copy(source.gpu, downloaded_bytes=source.nbytes)
        except TRANSFER_ERRORS as error:
            return self._loans.failure_of(error)
        return None

    def hand_over(self) -> None:
        for loan in self.borrowed:
            loan.hand_over()


def place(loans: Loans, exports: Sequence[Export]) -> list[TritonError | None]:
    """Copies the tensors that may stay on their GPU to its arena. Gives, for each export, why that failed."""
    try:
        _place(loans, exports)
        return [None] * len(exports)
    except TRANSFER_ERRORS as error:
        if len(exports) == 1:
            return [loans.failure_of(error)]
    # There may be room for some.
    return [place(loans, [export])[0] for export in exports]


def _place(loans: Loans, exports: Sequence[Export]) -> None:
    groups: dict[Gpu, list[tuple[Export, GpuArray, GpuBlock]]] = {}
    for export in exports:
        for _, source, _ in export.sources:
            groups.setdefault(source.gpu, [])
        for source, block in export.staying:
            if not block.memory:
                groups[source.gpu].append((export, source, block))
    for gpu, group in groups.items():
        # The model may have queued kernels on any stream since it made the tensor, and a capsule names no stream.
        gpu.synchronize()
        if borrowed := group and loans.borrow(gpu.number, [source.nbytes for _, source, _ in group]):
            gpu.copy([(loan.open()[1], source.address, source.nbytes) for loan, (_, source, _) in zip(borrowed, group)])
            for loan, (export, _, block) in zip(borrowed, group):
                block.memory, block.offset = loan.location
                export.borrowed.append(loan)
