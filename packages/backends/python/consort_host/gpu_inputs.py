"""Gives a model the GPU tensors of its requests, and of the answers to its calls, as tensors that are its own."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from numpy import ndarray
from triton_python_backend_utils import InferenceResponse, Tensor, TritonError
from triton_python_backend_utils._datatypes import BYTES
from triton_python_backend_utils._gpu_array import GpuArray

from . import protocol
from .arena import Arena, GpuBlock
from .frames import Words
from .loans import TRANSFER_ERRORS, Loan, Loans, Location
from .protocol import Answer


def find_lent(words: Words, at: int, lent: Collection[int]) -> tuple[list[Location], int]:
    """Finds the lent tensors in the list that starts at word `at`, and gives where it ends."""
    locations = []
    end = at + 1
    for _ in range(words[at]):
        index, _type, memory, offset, _byte_length, rank = words[end : end + 6]
        end += 6 + rank
        if memory and index in lent:
            locations.append((memory, offset))
    return locations, end


def lent_in(answer: Answer) -> list[Location]:
    return find_lent(answer.words, 3, answer.detail["lent"])[0] if answer.detail.get("lent") else []


def read_answer(loans: Loans, arena: Arena, preferred_gpu: int | None, answer: Answer) -> InferenceResponse:
    """It waits for the server, so a frame's handler cannot call it."""
    lent = loans.accept(lent_in(answer))
    response = protocol.read_response(arena, answer)
    [error] = receive(loans, [response._tensors], lent, preferred_gpu)
    return InferenceResponse(error=error) if error else response


def receive(
    loans: Loans, lists: Sequence[list[Tensor]], lent: Sequence[Loan], preferred_gpu: int | None = None
) -> list[TritonError | None]:
    """Replaces each GpuBlock with an array. Gives, for each list, why that failed."""
    try:
        _receive(loans, [tensor for tensors in lists for tensor in tensors], lent, preferred_gpu)
        return [None] * len(lists)
    except TRANSFER_ERRORS as error:
        if len(lists) == 1:
            return [loans.failure_of(error)]
    # There may be room for some.
    return [receive(loans, [tensors], lent, preferred_gpu)[0] for tensors in lists]


def _receive(loans: Loans, tensors: list[Tensor], lent: Sequence[Loan], preferred_gpu: int | None) -> None:
    by_location = {loan.location: loan for loan in lent}
    moves: dict[int, list[tuple[Tensor, Any]]] = {}
    for tensor in tensors:
        source: Any = tensor._binary
        if type(source) is GpuBlock:
            loan, arena = by_location.get((source.memory, source.offset)), loans.arena(source.memory)
            gpu, address = loan.open() if loan else (arena.gpu, arena.address + source.offset)
            source = GpuArray(gpu, address, source.shape, source.byte_length, loan or arena)
            target = gpu.number if preferred_gpu is None else preferred_gpu
            if loan and target == gpu.number:
                tensor._array = tensor._binary = source
            else:
                moves.setdefault(target, []).append((tensor, source))
        elif preferred_gpu is not None and tensor._datatype is not BYTES and source.nbytes:
            moves.setdefault(preferred_gpu, []).append((tensor, source))
    for target, group in moves.items():
        for (tensor, _), array in zip(group, _copy_to(loans, target, group)):
            tensor._array = tensor._binary = array


def _copy_to(loans: Loans, number: int, group: list[tuple[Tensor, Any]]) -> list[Any]:
    borrowed = loans.borrow(number, [source.nbytes for _, source in group])
    if borrowed is None:
        return [_on_host(loans, tensor, source) for tensor, source in group]
    arrays, copies = [], []
    for (tensor, source), loan in zip(group, borrowed):
        gpu, address = loan.open()
        arrays.append(GpuArray(gpu, address, source.shape, source.nbytes, loan))
        if type(source) is GpuArray and source.gpu is gpu:
            copies.append((address, source.address, source.nbytes))
        else:
            # Between GPUs it goes through the host, which needs no peer access.
            gpu.upload(address, _on_host(loans, tensor, source))
            loans.count_copy(gpu, uploaded_bytes=source.nbytes)
    if copies:
        gpu.copy(copies)
    return arrays


def _on_host(loans: Loans, tensor: Tensor, source: Any) -> Any:
    if type(source) is not GpuArray:
        return source
    array: Any = ndarray(source.shape, tensor._datatype.dtype)
    source.gpu.download(array, source.address)
    loans.count_copy(source.gpu, downloaded_bytes=source.nbytes)
    return array
