"""What the example ensembles should answer, computed from the downloaded files alone. JSON in, JSON out."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from tokenizers import Tokenizer


def read_weights(path):
    content = Path(path).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    weights = {}
    for name, entry in json.loads(content[8:start]).items():
        if entry.get("dtype") == "F32":
            first, last = entry["data_offsets"]
            weights[name] = np.frombuffer(content[start + first : start + last], "<f4").reshape(entry["shape"])
    return weights


def windows(x, size, stride):
    """[channel, row, column, size, size]. Zeros also pad the max pool correctly, as it follows a ReLU."""
    padded = np.pad(x, [(0, 0), (size // 2, size // 2), (size // 2, size // 2)])
    return sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]


def resnet18(weights, image):
    def layer(x, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        y = np.tensordot(kernel, windows(x, kernel.shape[-1], stride), axes=([1, 2, 3], [0, 3, 4]))
        scale, bias, mean, variance = (
            weights[f"{norm}.{part}"][:, None, None] for part in ("weight", "bias", "running_mean", "running_var")
        )
        return (y - mean) / np.sqrt(variance + 1e-5) * scale + bias

    x = windows(layer(image, "conv1", "bn1", 2).clip(0), 3, 2).max(axis=(3, 4))
    for block in [f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)]:
        shrinks = f"{block}.downsample.0.weight" in weights
        y = layer(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1).clip(0)
        if shrinks:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2)
        x = (x + layer(y, f"{block}.conv2", f"{block}.bn2")).clip(0)
    logits = weights["fc.weight"] @ x.mean(axis=(1, 2)) + weights["fc.bias"]
    odds = np.exp(logits - logits.max())
    return odds / odds.sum()


def planes(rgb):
    return ((np.asarray(rgb) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1).astype("f4")


def classify(job):
    """Each image is a file of raw RGB, which is cropped to the middle `side` and not scaled."""
    weights = read_weights(job["weights"])
    names = json.loads(Path(job["labels"]).read_text())["id2label"]
    results = []
    for image in job["images"]:
        rgb = np.fromfile(image["path"], np.uint8).reshape(image["height"], image["width"], 3)
        side = image.get("side", 224)
        top, left = (image["height"] - side) // 2, (image["width"] - side) // 2
        pixels = planes(rgb[top : top + side, left : left + side])
        probabilities = resnet18(weights, pixels)
        best = [[int(index), names[str(index)].split(",")[0]] for index in np.argsort(-probabilities)[:5]]
        results.append({"pixels": pixels.ravel().tolist(), "probabilities": probabilities.tolist(), "best": best})
    return results


def cascade(job):
    """Each square box of an image file at 128 pixels and, if that leaves doubt, at 224."""
    weights = read_weights(job["weights"])
    names = json.loads(Path(job["labels"]).read_text())["id2label"]
    results = []
    for region in map(Image.open(job["path"]).crop, job["boxes"]):
        probabilities = resnet18(weights, planes(region.resize((128, 128))))
        careful = bool(probabilities.max() <= 0.8)
        if careful:
            probabilities = resnet18(weights, planes(region.resize((224, 224))))
        label = names[str(probabilities.argmax())].split(",")[0]
        results.append({"label": label, "confidence": float(probabilities.max()), "careful": careful})
    return results


def embed(job):
    """One text at a time, so with no padding at all."""
    tokenizer = Tokenizer.from_file(job["tokenizer"])
    tokenizer.no_padding()
    tokenizer.enable_truncation(256)
    session = onnxruntime.InferenceSession(job["model"])
    results = []
    for text in job["texts"]:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        feeds = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean = session.run(None, feeds)[0][0].mean(axis=0)
        results.append({"tokens": ids.size, "embedding": (mean / np.linalg.norm(mean)).tolist()})
    return results


if __name__ == "__main__":
    jobs = {"classify": classify, "cascade": cascade, "embed": embed}
    json.dump(jobs[sys.argv[1]](json.load(sys.stdin.buffer)), sys.stdout)
