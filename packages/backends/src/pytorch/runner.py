"""What each kind of model file is loaded as."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from triton_python_backend_utils import TritonModelException

from .settings import TensorSpec

DTYPES = {
    "TYPE_BOOL": torch.bool,
    "TYPE_UINT8": torch.uint8,
    "TYPE_INT8": torch.int8,
    "TYPE_INT16": torch.int16,
    "TYPE_INT32": torch.int32,
    "TYPE_INT64": torch.int64,
    "TYPE_FP16": torch.float16,
    "TYPE_BF16": torch.bfloat16,
    "TYPE_FP32": torch.float32,
    "TYPE_FP64": torch.float64,
}
CPU = torch.device("cpu")


class Runner(NamedTuple):
    # From the inputs by name to the model's results, in order. A string input is a list of bytes.
    run: Callable[[dict[str, Any]], Sequence[Any]]
    # Each output, with its place among the results.
    outputs: list[tuple[TensorSpec, int]]
    # Where the model wants its inputs.
    device: torch.device


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names) or "none"


def in_order(inputs: Sequence[tuple[TensorSpec, int]], places: Sequence[str]) -> list[TensorSpec]:
    """Sorts the inputs by their positions. `places` names what the model takes, and each must get exactly one."""
    taken: dict[int, TensorSpec] = {}
    for spec, position in inputs:
        if position >= len(places):
            raise TritonModelException(
                f"input '{spec.name}' would be at position {position}, but the model takes only {listed(places)}: "
                "number the inputs from 0"
            )
        if position in taken:
            raise TritonModelException(
                f"inputs '{taken[position].name}' and '{spec.name}' are both for '{places[position]}': "
                "give each its own position, as in NAME__0 and NAME__1"
            )
        taken[position] = spec
    if missing := [place for position, place in enumerate(places) if position not in taken]:
        raise TritonModelException(f"the model also takes {listed(missing)}: add that to the config's inputs")
    return [taken[position] for position in range(len(places))]


def device_of(module: torch.nn.Module) -> torch.device:
    return next((tensor.device for tensor in (*module.parameters(), *module.buffers())), CPU)
