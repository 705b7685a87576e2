"""A model's config in its JSON form: look-ups, and the changes that `auto_complete_config` may make."""

from __future__ import annotations

import json
import operator
from collections.abc import Iterable, Mapping
from typing import Any

from ._datatypes import BY_NAME

Config = dict[str, Any]

_DATA_TYPES = [datatype.config_name for datatype in BY_NAME.values()]
_TENSOR_KEYS = ("name", "data_type", "dims")
# What the JSON form has for a field that the file left out.
_BLANKS: tuple[object, ...] = (None, "TYPE_INVALID", [])


def _find(tensors: list[Config], name: str) -> Config | None:
    return next((tensor for tensor in tensors if tensor["name"] == name), None)


def get_input_config_by_name(model_config: Mapping[str, Any], name: str) -> Config | None:
    return _find(model_config["input"], name) if "input" in model_config else None


def get_output_config_by_name(model_config: Mapping[str, Any], name: str) -> Config | None:
    return _find(model_config["output"], name) if "output" in model_config else None


def using_decoupled_model_transaction_policy(model_config: Mapping[str, Any]) -> bool:
    policy = "model_transaction_policy"
    return policy in model_config and bool(model_config[policy].get("decoupled"))


class ModelConfig:
    """What `auto_complete_config` is given and returns. A change that contradicts the file raises ValueError."""

    def __init__(self, model_config: str) -> None:
        self._config: Config = {"max_batch_size": 0, "input": [], "output": [], **json.loads(model_config)}

    def __str__(self) -> str:
        return json.dumps(self._config)

    def as_dict(self) -> Config:
        return self._config

    def set_max_batch_size(self, max_batch_size: int) -> None:
        size = operator.index(max_batch_size)
        if size < self._config["max_batch_size"]:
            raise self._conflict("max_batch_size", self._config["max_batch_size"], size)
        self._config["max_batch_size"] = size

    def set_dynamic_batching(self) -> None:
        for scheduler in ("sequence_batching", "ensemble_scheduling"):
            if scheduler in self._config:
                raise self._conflict("the scheduler", scheduler, "dynamic_batching")
        self._config.setdefault("dynamic_batching", {})

    def set_model_transaction_policy(self, transaction_policy_dict: Mapping[str, bool]) -> None:
        _refuse_other_keys("the transaction policy", transaction_policy_dict.keys(), ("decoupled",))
        policy = self._config.setdefault("model_transaction_policy", {})
        if "decoupled" in transaction_policy_dict:
            decoupled = bool(transaction_policy_dict["decoupled"])
            if policy.setdefault("decoupled", decoupled) != decoupled:
                raise self._conflict("decoupled", policy["decoupled"], decoupled)

    def add_input(self, input: Mapping[str, Any]) -> None:
        """Takes `name`, `data_type`, `dims` and perhaps `optional`."""
        _refuse_other_keys("an input", input, (*_TENSOR_KEYS, "optional"))
        self._add("input", input)

    def add_output(self, output: Mapping[str, Any]) -> None:
        """Takes `name`, `data_type` and `dims`."""
        _refuse_other_keys("an output", output, _TENSOR_KEYS)
        self._add("output", output)

    def _add(self, side: str, given: Mapping[str, Any]) -> None:
        for key in _TENSOR_KEYS:
            if key not in given:
                raise ValueError(f"an {side} needs '{key}', and {dict(given)} has none")
        name = given["name"]
        if given["data_type"] not in _DATA_TYPES:
            raise ValueError(f"{side} '{name}' has data_type {given['data_type']!r}, not one of {_DATA_TYPES}")
        tensor = {**given, "dims": [int(dim) for dim in given["dims"]]}
        known = _find(self._config[side], name)
        if known is None:
            self._config[side].append(tensor)
            return
        for key, value in tensor.items():
            # An `optional` that was left out reads as false, so only true can be contradicted.
            if known.get(key) not in (*_BLANKS, False, value):
                raise self._conflict(f"{key} of {side} '{name}'", known[key], value)
        known.update(tensor)

    def _conflict(self, what: str, known: object, wanted: object) -> ValueError:
        return ValueError(f"{what} is {known} in the config, and auto_complete_config cannot make it {wanted}")


def _refuse_other_keys(what: str, given: Iterable[str], allowed: tuple[str, ...]) -> None:
    for key in given:
        if key not in allowed:
            raise ValueError(f"{what} cannot have '{key}' here, only {', '.join(allowed)}")
