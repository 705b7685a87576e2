from __future__ import annotations

from collections.abc import Sequence

from . import _arguments
from ._arguments import NO_PARAMETERS, Parameters
from ._errors import TritonError
from ._tensor import Tensor, find


class InferenceResponse:
    """The answer to one request. If it has an error, its tensors are not sent."""

    _error: TritonError | None = None
    _parameters: Parameters = NO_PARAMETERS

    def __init__(
        self,
        output_tensors: Sequence[Tensor] = (),
        error: TritonError | None = None,
        parameters: Parameters | None = None,
    ) -> None:
        self._tensors = _arguments.list_of("output_tensors", output_tensors, Tensor)
        if error is not None:
            self._error = _arguments.instance("error", error, TritonError)
        if parameters is not None:
            self._parameters = _arguments.parameters(parameters)

    def output_tensors(self) -> list[Tensor]:
        return self._tensors.copy()

    def has_error(self) -> bool:
        return self._error is not None

    def error(self) -> TritonError | None:
        return self._error

    def parameters(self) -> str:
        """A JSON object."""
        return _arguments.to_json(self._parameters)

    def __repr__(self) -> str:
        return f"<InferenceResponse {self._error or self._tensors}>"


def get_output_tensor_by_name(inference_response: InferenceResponse, name: str) -> Tensor | None:
    return find(inference_response.output_tensors(), name)
