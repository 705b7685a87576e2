"""Holds the dims in a forest's config to what the forest takes and gives."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from triton_python_backend_utils import TritonModelException


class Declared:
    """One input or output of the config."""

    def __init__(self, side: str, tensor: dict[str, Any], batches: bool) -> None:
        self._subject = f"{side} '{tensor['name']}'"
        self._field = "reshape" if "reshape" in tensor else "dims"
        self._batches = batches
        self._dims = [int(size) for size in (tensor["reshape"]["shape"] if "reshape" in tensor else tensor["dims"])]
        # With no batch axis, the first of the dims counts the rows.
        self.row = self._dims if batches else self._dims[1:]

    def width_among(self, widths: Sequence[int], reason: str, otherwise: str = "") -> int:
        """Gives the first of `widths` that a row can have. Raises an error that tells the fix if there is none."""
        for width in widths:
            if self._holds(width):
                return width
        fixes = " or ".join(str([width] if self._batches else [-1, width]) for width in widths)
        raise TritonModelException(
            f"{self._subject} is declared {self._dims}, but {reason}: set its '{self._field}' to {fixes}{otherwise}"
        )

    def _holds(self, width: int) -> bool:
        fixed = prod(size for size in self.row if size != -1)
        variable = self.row.count(-1)
        return width == fixed if variable == 0 else variable == 1 and width % fixed == 0

    def shape_for(self, rows: int) -> list[int]:
        return [rows, *self.row]
