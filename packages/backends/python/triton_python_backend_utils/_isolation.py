"""In the server each model has a process. Under test they share one, and their modules may have the same names."""

from __future__ import annotations

import sys
from pathlib import Path

_model_folders: set[Path] = set()


def make_way_for(version_directory: Path) -> None:
    """Has the next imports find this model's files afresh. Models that are loaded keep the modules that they hold."""
    own = [version_directory, version_directory.parent]
    _model_folders.update(own)
    stale = {name for name in list(sys.modules) if "." not in name and _found_in(name) in _model_folders}
    stale.add(version_directory.name)
    for name in list(sys.modules):
        if name.partition(".")[0] in stale:
            del sys.modules[name]

    earlier = [entry for entry in sys.path if Path(entry) in _model_folders and Path(entry) not in own]
    sys.path[:] = [*(entry for entry in sys.path if Path(entry) not in _model_folders), *map(str, own), *earlier]


def _found_in(name: str) -> Path | None:
    """The entry of the path that a top-level module or package came from."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None or name == "__main__":
        return None
    location = next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(location).parent if location else None
