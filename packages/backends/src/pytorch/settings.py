"""A model's config, as the adapter needs it. `config.ts` has checked its parameters."""

from __future__ import annotations

import json
from typing import Any, NamedTuple


class TensorSpec(NamedTuple):
    name: str
    # As a config spells it, such as TYPE_FP32.
    datatype: str
    # As the model sees it, with any batch axis, and -1 for a variable size.
    shape: list[int]

    @property
    def is_text(self) -> bool:
        return self.datatype == "TYPE_STRING"

    @property
    def position(self) -> int | None:
        """The number in a name such as `INPUT__0`."""
        digits = self.name.partition("__")[2]
        return int(digits) if digits.isascii() and digits.isdigit() else None


class Settings:
    def __init__(self, config_json: str) -> None:
        config = json.loads(config_json)
        sequence = config.get("sequence_batching") or {}
        states = sequence.get("state", [])
        self.filename: str = config["default_model_filename"]
        self.is_python_runtime: bool = config.get("runtime") == "model.py"
        self.max_batch_size: int = config["max_batch_size"]
        self.has_warmup = bool(config.get("model_warmup"))
        self._parameters = {name: value["string_value"].strip() for name, value in config["parameters"].items()}

        self.inputs = [self._spec(tensor["name"], tensor) for tensor in config["input"]]
        self.outputs = [self._spec(tensor["name"], tensor) for tensor in config["output"]]
        self.state_inputs = [self._spec(state["input_name"], state) for state in states]
        self.state_outputs = [self._spec(state["output_name"], state) for state in states]
        self.controls = [
            self._spec(control["name"], {"data_type": _type_of_control(control["control"][0]), "dims": [1]})
            for control in sequence.get("control_input", [])
        ]
        self.batch_inputs = [
            TensorSpec(name, made["data_type"], [-1, -1] if made["kind"] == "BATCH_ITEM_SHAPE" else [-1])
            for made in config.get("batch_input", [])
            for name in made["target_name"]
        ]
        self.all_inputs = self.inputs + self.batch_inputs + self.controls + self.state_inputs
        self.all_outputs = self.outputs + self.state_outputs

    def _spec(self, name: str, tensor: dict[str, Any]) -> TensorSpec:
        dims = tensor["reshape"]["shape"] if tensor.get("reshape") else tensor["dims"]
        shape = [-1] * (self.max_batch_size > 0) + [int(size) for size in dims]
        return TensorSpec(name, tensor["data_type"], [-1] if tensor.get("allow_ragged_batch") else shape)

    def flag(self, name: str) -> bool | None:
        text = self._parameters.get(name)
        return None if text is None else text.lower() in ("1", "true", "on")

    def thread_count(self, *names: str) -> int | None:
        """That of the first of these parameters which is above 0."""
        counts = (int(self._parameters.get(name, 0)) for name in names)
        return next((count for count in counts if count > 0), None)

    def compile_options(self) -> dict[str, Any] | None:
        options: dict[str, Any] | None = json.loads(self._parameters.get("TORCH_COMPILE_OPTIONAL_PARAMETERS", "null"))
        return options


def _type_of_control(control: dict[str, Any]) -> str:
    types = [f"TYPE_{name.upper()}" for name in ("int32", "fp32", "bool") if control.get(f"{name}_false_true")]
    return types[0] if types else str(control["data_type"])
