"""`search` as a script: the same calls to the same models, with the condition and the loop in Python."""

import asyncio

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    async def execute(self, requests):
        return await asyncio.gather(*map(search, requests))


async def search(request):
    inputs = {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}
    query = inputs.pop("query")
    embedding = (await call("text_embedding", text=query))["embedding"]
    hits = await call("passage_index", embedding=embedding, **inputs)
    scores = hits["similarities"].reshape(1, -1)
    if hits["unclear"].item():
        calls = [call("relevance", query=query, passage=passage) for passage in hits["passages"].reshape(-1, 1, 1)]
        scores = np.hstack([answer["score"] for answer in await asyncio.gather(*calls)])
    order = np.argsort(-scores[0], kind="stable")
    outputs = {"passages": hits["passages"], "sources": hits["sources"], "scores": scores}
    tensors = [pb_utils.Tensor(name, array[:, order]) for name, array in outputs.items()]
    return pb_utils.InferenceResponse([*tensors, pb_utils.Tensor("reranked", hits["unclear"])])


async def call(model, **inputs):
    tensors = [pb_utils.Tensor(name, array) for name, array in inputs.items()]
    response = await pb_utils.InferenceRequest(model_name=model, inputs=tensors).async_exec()
    if response.has_error():
        raise pb_utils.TritonModelException(response.error().message())
    return {tensor.name(): tensor.as_numpy() for tensor in response.output_tensors()}
