"""Runs a graph in a Session, as Triton does. That also loads the exports whose Python objects no longer restore."""

from __future__ import annotations

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from triton_python_backend_utils import Tensor, TritonModelException

from .library import tf
from .signature import DATATYPES

v1 = tf.compat.v1


class SessionRunner:
    def __init__(self, device: str | None) -> None:
        """With no `device`, the graph's own placement holds."""
        config = v1.ConfigProto(allow_soft_placement=True)
        if device == "/CPU:0":
            config.device_count["GPU"] = 0
        self._device = device
        self._graph = tf.Graph()
        self._session = v1.Session(graph=self._graph, config=config)
        self._inputs: dict[str, str] = {}
        self._outputs: dict[str, str] = {}

    def load_saved_model(self, folder: Path, tags: list[str], signature: Any) -> None:
        with self._graph.as_default(), self._graph.device(self._device):
            v1.saved_model.load(self._session, tags, str(folder), clear_devices=self._device is not None)
        self._inputs = {name: info.name for name, info in signature.inputs.items()}
        self._outputs = {name: info.name for name, info in signature.outputs.items()}

    def load_graph_def(self, path: Path) -> None:
        graph_def = v1.GraphDef.FromString(path.read_bytes())
        for node in graph_def.node if self._device else []:
            node.device = ""
        with self._graph.as_default(), self._graph.device(self._device):
            tf.import_graph_def(graph_def, name="")

    def run_init_ops(self, path: Path) -> None:
        listed = json.loads(path.read_text("utf-8"))
        if not isinstance(listed, dict) or not isinstance(listed.get("init_ops"), list):
            raise TritonModelException(f'{path} must list operations, as in {{"init_ops": ["init"]}}')
        for name in listed["init_ops"]:
            self._session.run(name)

    def check_node(self, side: str, name: str, config_type: str) -> None:
        """A GraphDef has no signature, so its config names its nodes."""
        try:
            dtype = self._tensor(name, {}).dtype.base_dtype.name
        except (KeyError, ValueError):
            raise TritonModelException(f"{side} '{name}' is not a node of the graph") from None
        actual = f"TYPE_{DATATYPES[dtype]}".replace("BYTES", "STRING") if dtype in DATATYPES else dtype
        if actual != config_type:
            raise TritonModelException(f"{side} '{name}' is declared {config_type}, but the graph has {actual}")

    def run(self, inputs: list[Tensor], wanted: Collection[str]) -> list[Tensor]:
        feeds = {}
        for tensor in inputs:
            fed, array = self._tensor(tensor.name(), self._inputs), tensor._on_host().as_numpy()
            # A scalar crosses the protocol as a tensor of one element.
            feeds[fed] = array.reshape(()) if fed.shape.rank == 0 else array
        results = self._session.run({name: self._tensor(name, self._outputs) for name in wanted}, feeds)
        return [to_tensor(name, value) for name, value in results.items()]

    def _tensor(self, name: str, aliases: dict[str, str]) -> Any:
        name = aliases.get(name, name)
        return self._graph.get_tensor_by_name(name if ":" in name else f"{name}:0")


def to_tensor(name: str, value: Any) -> Tensor:
    return Tensor(name, np.array([value], object) if isinstance(value, bytes) else np.atleast_1d(value))
