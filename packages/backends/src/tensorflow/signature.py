"""A SavedModel's signature: choosing it, and describing it to the server."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from triton_python_backend_utils import TritonModelException

from .library import SavedModel, text_format, tf

DEFAULT = "serving_default"
DATATYPES = {
    "bool": "BOOL",
    "string": "BYTES",
    **{f"float{bits}": f"FP{bits}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"{kind.upper()}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)},
}


def find_signature(folder: Path, tags: list[str], wanted: str) -> tuple[str, Any]:
    """Gives its name and its SignatureDef."""
    graphs = {frozenset(graph.meta_info_def.tags): graph for graph in _read(folder).meta_graphs}
    graph = graphs.get(frozenset(tags))
    if graph is None:
        known = _quoted(",".join(sorted(each)) for each in graphs)
        raise TritonModelException(
            f"the SavedModel has no graph tagged '{','.join(tags)}': set TF_GRAPH_TAG to {known}"
        )
    names = [name for name in graph.signature_def if not name.startswith("__saved_model_")]
    if not names:
        raise TritonModelException("the SavedModel has no signature: export it again with one")
    name = wanted or (names[0] if len(names) == 1 else DEFAULT)
    if name not in names:
        raise TritonModelException(
            f"the SavedModel has no signature '{name}': set TF_SIGNATURE_DEF to {_quoted(names)}"
        )
    return name, graph.signature_def[name]


def describe(signature: Any) -> dict[str, Any]:
    """Gives a FileSignature."""
    file: dict[str, Any] = {"inputs": [], "outputs": [], "unservable": []}
    for side in ("inputs", "outputs"):
        for name, info in sorted(getattr(signature, side).items()):
            kind = tf.as_dtype(info.dtype).base_dtype.name if info.name else "sparse or ragged"
            problem = f"is {kind}, which this backend cannot carry"
            if kind in DATATYPES:
                shape = {} if info.tensor_shape.unknown_rank else {"shape": [dim.size for dim in info.tensor_shape.dim]}
                file[side].append({"name": name, "datatype": DATATYPES[kind], **shape})
            elif side == "outputs":
                file["unservable"].append({"name": name, "problem": problem})
            else:
                raise TritonModelException(f"input '{name}' {problem}")
    return file


def _read(folder: Path) -> Any:
    if (binary := folder / "saved_model.pb").is_file():
        return SavedModel.FromString(binary.read_bytes())
    if (text := folder / "saved_model.pbtxt").is_file():
        return text_format.Parse(text.read_text("utf-8"), SavedModel())
    raise TritonModelException(f"{folder} is not a SavedModel, which is a folder that holds saved_model.pb")


def _quoted(names: Iterable[str]) -> str:
    return " or ".join(f"'{name}'" for name in sorted(names))
