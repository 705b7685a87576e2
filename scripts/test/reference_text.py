"""What `search` should give, computed in NumPy from the downloaded files. JSON in, JSON out."""

import json
import math
import sys

import numpy as np
from reference import embed, read_weights
from tokenizers import Tokenizer

HEADS = 12
ERF_POINTS = np.linspace(-5, 5, 20_001)
ERF_VALUES = np.array([math.erf(x) for x in ERF_POINTS])


def normalise(weights, name, x, epsilon):
    centred = x - x.mean(axis=-1, keepdims=True)
    return (
        centred / np.sqrt(x.var(axis=-1, keepdims=True) + epsilon) * weights[f"{name}.weight"] + weights[f"{name}.bias"]
    )


def attend(queries, keys, values):
    heads = []
    for q, k, v in zip(*(np.split(x, HEADS, axis=1) for x in (queries, keys, values))):
        scores = q @ k.T / math.sqrt(q.shape[1])
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        heads.append(odds / odds.sum(axis=1, keepdims=True) @ v)
    return np.hstack(heads)


def erf(x):
    """NumPy has none, and a table is far quicker than math.erf for each element."""
    return np.interp(x, ERF_POINTS, ERF_VALUES).astype(np.float32)


def relevance(weights, encoding):
    """One pair, so with no padding."""

    def linear(name, x):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    indices = {"word": encoding.ids, "token_type": encoding.type_ids, "position": np.arange(len(encoding))}
    x = sum(weights[f"bert.embeddings.{table}_embeddings.weight"][rows] for table, rows in indices.items())
    x = normalise(weights, "bert.embeddings.LayerNorm", x, 1e-12)
    for layer in [f"bert.encoder.layer.{index}" for index in range(6)]:
        y = attend(*(linear(f"{layer}.attention.self.{part}", x) for part in ("query", "key", "value")))
        x = normalise(
            weights, f"{layer}.attention.output.LayerNorm", x + linear(f"{layer}.attention.output.dense", y), 1e-12
        )
        y = linear(f"{layer}.intermediate.dense", x)
        y = y * (1 + erf(y / math.sqrt(2))) / 2
        x = normalise(weights, f"{layer}.output.LayerNorm", x + linear(f"{layer}.output.dense", y), 1e-12)
    return linear("classifier", np.tanh(linear("bert.pooler.dense", x[0]))).item()


def search(job):
    """For each query its hits, the best first, as [index of the passage, score]."""
    texts = [query["query"] for query in job["queries"]] + job["passages"]
    vectors = np.array([result["embedding"] for result in embed({**job["embedder"], "texts": texts})])
    weights = read_weights(job["weights"])
    tokenizer = Tokenizer.from_file(job["tokenizer"])
    tokenizer.enable_truncation(256)
    results = []
    for query, vector in zip(job["queries"], vectors):
        scores = (vectors[len(job["queries"]) :] @ vector).tolist()
        hits = [index for index, score in enumerate(scores) if score >= query.get("min_similarity", -2)]
        hits = sorted(hits, key=lambda index: -scores[index])[: query.get("hits", 10)]
        reranked = len(hits) > 1 and scores[hits[0]] - scores[hits[1]] < 0.1
        if reranked:
            for index in hits:
                scores[index] = relevance(weights, tokenizer.encode(query["query"], job["passages"][index]))
        hits.sort(key=lambda index: -scores[index])
        results.append({"reranked": reranked, "hits": [[index, scores[index]] for index in hits]})
    return results


json.dump(search(json.load(sys.stdin.buffer)), sys.stdout)
