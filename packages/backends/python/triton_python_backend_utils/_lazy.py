"""asyncio is a sixth of what a process takes to start, and most models never use it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

__all__ = ["asyncio"]


class _Module:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        value = getattr(importlib.import_module(self._name), attribute)
        setattr(self, attribute, value)
        return value


if TYPE_CHECKING:
    import asyncio
else:
    asyncio = _Module("asyncio")
