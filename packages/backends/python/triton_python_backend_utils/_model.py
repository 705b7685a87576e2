"""How a model.py is imported and its answers are read, which is the same in the server and in a test."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ._config import Config, ModelConfig
from ._errors import TritonError, TritonModelException
from ._response import InferenceResponse


class UncachedLoader(SourceFileLoader):
    """Neither reads nor writes a .pyc."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def import_class(path: Path, version_directory: Path) -> type[Any]:
    return _class_in(import_model(path, version_directory), path)


def import_model(path: Path, version_directory: Path) -> ModuleType:
    """Imports the file as a module of a package that is named after the version, so that relative imports work."""
    for directory in (version_directory, version_directory.parent):
        if str(directory) not in sys.path:
            sys.path.append(str(directory))

    # The package is made by hand, or it would merge with any other folder of that name on the path.
    package = version_directory.name
    if (version_directory / "__init__.py").is_file():
        _import_file(package, version_directory / "__init__.py")
    else:
        sys.modules[package] = module_from_spec(ModuleSpec(package, None, is_package=True))
        sys.modules[package].__path__.append(str(version_directory))

    name = ".".join(path.relative_to(version_directory.parent).with_suffix("").parts)
    return sys.modules.get(name) or _import_file(name, path)


def import_backend(path: Path) -> type[Any]:
    """Imports a backend's file. Its package is not named after its folder, which may have its framework's name."""
    sys.path.append(str(path.parent))
    package = sys.modules["consort_backend"] = module_from_spec(ModuleSpec("consort_backend", None, is_package=True))
    package.__path__.append(str(path.parent))
    return _class_in(_import_file("consort_backend.model", path), path)


def _class_in(module: ModuleType, path: Path) -> type[Any]:
    model_class: type[Any] | None = getattr(module, "TritonPythonModel", None)
    if model_class is None:
        raise TritonModelException(f"{path} has no class TritonPythonModel")
    if not hasattr(model_class, "execute"):
        raise TritonModelException(f"TritonPythonModel in {path} has no execute method")
    return model_class


def _import_file(name: str, path: Path) -> ModuleType:
    loader = UncachedLoader(name, str(path))
    spec = spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    loader.exec_module(module)
    return module


def complete_config(model_class: type[Any], config: Config) -> Config | None:
    """None if the model has no `auto_complete_config`."""
    if not hasattr(model_class, "auto_complete_config"):
        return None
    completed = model_class.auto_complete_config(ModelConfig(json.dumps(config)))
    if not isinstance(completed, ModelConfig):
        raise TritonModelException(f"auto_complete_config must return its ModelConfig, not {type(completed).__name__}")
    return completed.as_dict()


def failure(message: str) -> InferenceResponse:
    return InferenceResponse(error=TritonError(message))


def dropped(is_decoupled: bool) -> TritonError:
    """For a request that nothing can answer any more."""
    if is_decoupled:
        return TritonError("the model let go of the response sender without sending the final flag")
    return TritonError(
        "the model let go of the request unanswered: execute must return a list of responses, or send them"
    )


def refuse_rescheduling(response: InferenceResponse | None, is_iterative: bool) -> InferenceResponse | None:
    """The failure, if any, of a rescheduled request for which `execute` gave `response`. It keeps Triton's fragments."""
    if response is not None:
        message = "Expected a None object in the execute function return list for a rescheduled request"
        return response if response._error else failure(message)
    if is_iterative:
        return None
    return failure(
        "Request is released with TRITONSERVER_REQUEST_RELEASE_RESCHEDULE, but the model's config lacks "
        "'sequence_batching { iterative_sequence: true }'"
    )


def responses_from(returned: object, count: int, is_decoupled: bool) -> Sequence[InferenceResponse | None]:
    """For each of `count` requests, whatever `execute` returned: a response, or None if its sender is to answer."""
    if returned is None:
        return [None] * count
    if is_decoupled:
        raise TritonModelException(f"a decoupled model's execute must return None, not {type(returned).__name__}")
    if not isinstance(returned, (list, tuple)):
        return [failure(f"execute must return a list of responses, not {type(returned).__name__}")] * count
    if len(returned) != count:
        return [failure(f"execute returned {len(returned)} response(s) for {count} request(s)")] * count
    responses = []
    for entry in returned:
        if entry is not None and not isinstance(entry, InferenceResponse):
            given = type(entry).__name__
            entry = failure(f"execute must give each request an InferenceResponse, and gave this one {given}")
        responses.append(entry)
    return responses
