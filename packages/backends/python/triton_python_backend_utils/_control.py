"""Model control. A model may call these at any time, from `initialize` to `finalize`."""

from __future__ import annotations

from collections.abc import Mapping

from . import _server
from ._errors import TritonModelException

_FILE = "file:"


def load_model(model_name: str, config: str = "", files: Mapping[str, bytes] | None = None) -> None:
    """Returns once the model serves. `config` is JSON, and each key of `files` is like "file:1/model.onnx"."""
    if not isinstance(config, str):
        raise TritonModelException(f"config must be a string of JSON, not {type(config).__name__}")
    by_path = {}
    for key, content in (files or {}).items():
        if not key.startswith(_FILE) or not isinstance(content, (bytes, bytearray)):
            raise TritonModelException(
                f"files must map keys such as 'file:1/model.onnx' to bytes, and '{key}' does not"
            )
        by_path[key[len(_FILE) :]] = content
    _server.current().load_model(str(model_name), config, by_path)


def unload_model(model_name: str, unload_dependents: bool = False) -> None:
    """Does not wait for the model's running requests."""
    _server.current().unload_model(str(model_name), bool(unload_dependents))


def is_model_ready(model_name: str, model_version: str = "") -> bool:
    """An empty version is the highest."""
    version = str(model_version) or "-1"
    if version != "-1" and not version.isdecimal():
        raise TritonModelException(f"model_version must be a whole number, not '{version}'")
    return _server.current().is_model_ready(str(model_name), int(version))
