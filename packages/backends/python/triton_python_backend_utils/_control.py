"""Model control. A model may call these at any time, from `initialize` to `finalize`."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral

from . import _server
from ._errors import Text, TritonModelException, mistyped, text

_FILE = "file:"


def load_model(model_name: Text, config: Text = "", files: Mapping[str, bytes] | None = None) -> None:
    """Returns once the model serves. `config` is JSON, and each key of `files` is like "file:1/model.onnx"."""
    name, config = text("model_name", model_name), text("config", config)
    if not isinstance(files, (Mapping, type(None))):
        raise TritonModelException(f"files must be a dictionary, not {type(files).__name__}")
    by_path = {}
    for given, content in (files or {}).items():
        key = text("each key of files", given)
        if not isinstance(content, (bytes, bytearray)):
            raise mistyped(f"the content of '{key}'", "bytes", content)
        if not key.startswith(_FILE):
            raise TritonModelException(f"files must have keys such as 'file:1/model.onnx', not '{key}'")
        by_path[key[len(_FILE) :]] = content
    _server.current().load_model(name, config, by_path)


def unload_model(model_name: Text, unload_dependents: bool = False) -> None:
    """Does not wait for the model's running requests."""
    _server.current().unload_model(text("model_name", model_name), bool(unload_dependents))


def is_model_ready(model_name: Text, model_version: Text | int = "") -> bool:
    """An empty version is the highest."""
    version = str(model_version) if isinstance(model_version, Integral) else text("model_version", model_version)
    version = version or "-1"
    if version != "-1" and not version.isdecimal():
        raise TritonModelException(f"model_version must be a whole number, not '{version}'")
    return _server.current().is_model_ready(text("model_name", model_name), int(version))
