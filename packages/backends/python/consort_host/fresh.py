"""A model's own modules are compiled from their source each time.

Python trusts a .pyc whose source has the same size and the same whole second, so a quick edit would run the old code.
"""

from __future__ import annotations

import sys
from importlib import machinery
from pathlib import Path

from triton_python_backend_utils._model import UncachedLoader


def skip_bytecode_in(model_directory: Path) -> None:
    def finder_for(entry: str) -> machinery.FileFinder:
        folder = Path(entry).absolute()
        # An environment may lie in the model's folder, and is too large to compile at every start.
        is_installed = "site-packages" in folder.parts or folder.is_relative_to(Path(sys.base_prefix, "lib"))
        if is_installed or not folder.is_relative_to(model_directory) or not folder.is_dir():
            raise ImportError("the usual finders take this one")
        return machinery.FileFinder(
            entry,
            (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
            (UncachedLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )

    sys.path_hooks.insert(0, finder_for)
    sys.path_importer_cache.clear()
