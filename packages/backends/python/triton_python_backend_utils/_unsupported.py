"""Names of Triton's API that are here only to say that Consort lacks the feature."""

from __future__ import annotations

from typing import NoReturn

from ._errors import TritonModelException


def unsupported(features: str) -> TritonModelException:
    return TritonModelException(f"{features} are not supported by Consort")


def load_model(model_name: str, config: str = "", files: dict[str, bytes] | None = None) -> NoReturn:
    raise unsupported("Model control calls such as load_model")


def unload_model(model_name: str, unload_dependents: bool = False) -> NoReturn:
    raise unsupported("Model control calls such as unload_model")


def is_model_ready(model_name: str, model_version: str = "") -> NoReturn:
    raise unsupported("Model control calls such as is_model_ready")
