"""Exports a transformers model to ONNX, and checks the result against the model.

Its one argument is a Job as JSON. If it fails, the last line of its standard error says why.
"""

from __future__ import annotations

import inspect
import json
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers

OPSET = 17
TEXT_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
# As a share of the largest value. Rounding stays far below this, and a wrong graph is far above it.
TOLERANCE = 2e-4
# Long enough to pass the window of a model with local attention, and short enough to check in seconds.
LONGEST_CHECKED = 640
WORDS = [
    "the",
    "quick",
    "brown",
    "fox",
    "jumps",
    "over",
    "a",
    "lazy",
    "dog",
    "while",
    "12",
    "birds",
    "sing",
    ",",
    "and",
    "nobody",
    "asks",
    "why",
]

Batch = dict[str, Any]


@dataclass(frozen=True)
class Job:
    source: str
    """A folder with a config, safetensors, and for a text model its tokenizer's files."""
    target: str
    """The folder that gets model.onnx, and the files of a large model's weights."""
    task: str
    """embedding, text-classification or image-classification."""
    tokenizer_target: str = ""
    max_length: int = 0
    """0 is no limit."""
    pad_id: int | None = None
    """What the server pads input_ids with, at their end. None if it never pads."""
    image_shape: tuple[int, ...] = ()


class OneOutput(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """A model with positional inputs and one output, as the exporter wants it."""

    def __init__(self, model: Any, inputs: list[str], output: str) -> None:
        super().__init__()
        self.model, self.inputs, self.output = model, inputs, output

    def forward(self, *values: Any) -> Any:
        return self.model(**dict(zip(self.inputs, values)), return_dict=True)[self.output]


def load_model(job: Job) -> Any:
    settings = json.loads(Path(job.source, "config.json").read_text("utf-8"))
    if "auto_map" in settings and settings.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ValueError("it needs its own code, which Consort never runs")
    config = transformers.AutoConfig.from_pretrained(job.source, trust_remote_code=False)
    config.use_cache = False
    # Of a model such as T5, sentence-transformers takes only the encoder.
    has_encoder = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    loader = {
        "embedding": transformers.AutoModelForTextEncoding if has_encoder else transformers.AutoModel,
        "text-classification": transformers.AutoModelForSequenceClassification,
        "image-classification": transformers.AutoModelForImageClassification,
    }[job.task]
    model, report = loader.from_pretrained(
        job.source,
        config=config,
        use_safetensors=True,
        trust_remote_code=False,
        attn_implementation="eager",
        output_loading_info=True,
        # A version of transformers that has this argument would otherwise keep the precision of the weights.
        **({"dtype": torch.float32} if hasattr(config, "dtype") else {}),
    )
    # transformers fills missing weights with random numbers. An embedder does not use BERT's pooler.
    missing = sorted(key for key in report["missing_keys"] if job.task != "embedding" or "pooler." not in key)
    if missing:
        raise ValueError(f"its weights do not fit transformers' {type(model).__name__}, which also needs {missing[0]}")
    return model.eval()


def text_rows(tokenizer: Any, job: Job, inputs: list[str], lengths: list[int]) -> list[Batch]:
    """A batch of one row for each length. A classifier gets pairs, so that token_type_ids matter."""
    rows = []
    for length in lengths:
        text = " ".join(WORDS[(length + at * at) % len(WORDS)] for at in range(length))
        texts = [text] if job.task == "embedding" else [text, text[::-1]]
        limit = min(length, job.max_length or length)
        row = tokenizer(*texts, truncation=True, max_length=limit, return_tensors="pt")
        rows.append({name: row[name] for name in inputs})
    return rows


def join(rows: list[Batch], pad_id: int | None) -> Batch:
    """Joins rows as the server's batcher does."""
    pad = torch.nn.utils.rnn.pad_sequence
    values = {"input_ids": pad_id or 0}
    return {name: pad([row[name][0] for row in rows], True, values.get(name, 0)) for name in rows[0]}


def check(path: Path, module: OneOutput, batches: list[list[Batch]], pad_id: int | None) -> None:
    """Each row of each batch must get from the file what the model gives that row alone."""
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    used = [value.name for value in session.get_inputs()]
    for rows in batches:
        batch = join(rows, pad_id)
        (answers,) = session.run(None, {name: batch[name].numpy() for name in used})
        for row, answer in zip(rows, answers):
            expected = module(*row.values())[0].numpy()
            error = float(np.abs(answer[: len(expected)] - expected).max())
            if not error <= TOLERANCE * max(1.0, float(np.abs(expected).max())):
                shape = list(batch[used[0]].shape)
                raise ValueError(f"the ONNX graph differs from transformers by {error:.2g} on a batch of {shape}")


def export(job: Job) -> None:
    model = load_model(job)
    if job.task == "image-classification":
        inputs, input_axes = ["pixel_values"], {0: "batch"}
        batches = [[{"pixel_values": torch.randn(1, *job.image_shape)} for _ in range(size)] for size in (2, 1, 3)]
    else:
        tokenizer = transformers.AutoTokenizer.from_pretrained(job.source, trust_remote_code=False)
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ValueError(f"its {type(tokenizer).__name__} cannot be written as a tokenizer.json")
        tokenizer.backend_tokenizer.save(job.tokenizer_target)
        accepted = inspect.signature(model.forward).parameters
        inputs = [name for name in TEXT_INPUTS if name in tokenizer("a") and name in accepted]
        input_axes = {0: "batch", 1: "tokens"}
        padded = [[12, 9], [6], [7, 41, 18], [LONGEST_CHECKED]]
        lengths = padded if job.pad_id is not None else [[12], [6], [41], [LONGEST_CHECKED]]
        batches = [text_rows(tokenizer, job, inputs, batch) for batch in lengths]

    output, output_axes = ("last_hidden_state", input_axes) if job.task == "embedding" else ("logits", {0: "batch"})
    module = OneOutput(model, inputs, output).eval()
    path = Path(job.target, "model.onnx")
    with torch.no_grad():
        torch.onnx.export(
            module,
            tuple(join(batches[0], job.pad_id).values()),
            str(path),
            input_names=inputs,
            output_names=[output],
            dynamic_axes={**dict.fromkeys(inputs, input_axes), output: output_axes},
            opset_version=OPSET,
            # Tracing is several times quicker than torch.export. `check` finds a size that it took for a constant.
            dynamo=False,
        )
        check(path, module, batches[1:], job.pad_id)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        export(Job(**json.loads(sys.argv[1])))
    except Exception as error:
        sys.exit(" ".join(str(error).split()) or repr(error))
