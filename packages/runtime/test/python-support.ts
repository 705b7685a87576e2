import { python } from './support.ts'

export const parameters = (values) =>
  Object.entries(values)
    .map(([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`)
    .join('\n')

/**
 * A Python model whose `body` sees one `request` and its input `x`, and returns Y. `call(model, x)` is BLS and gives Y
 * or raises; in a body that awaits, so is `await later(model, x)`. `setup` goes in `initialize`.
 */
export function script(body, { setup = 'pass', ...spec } = {}) {
  const isAsync = body.includes('await ')
  const indent = (code, spaces) => code.replace(/\n\s*\| ?/g, `\n${' '.repeat(spaces)}`)
  const source = `
import asyncio, ctypes, os, signal, sys, time
import numpy as np
import triton_python_backend_utils as pb

def ask(model, x):
    return pb.InferenceRequest(model_name=model, inputs=[pb.Tensor("X", x)])

def y_of(response):
    if response.has_error():
        raise RuntimeError(f"code {response.error().code()}: {response.error().message()}")
    return pb.get_output_tensor_by_name(response, "Y").as_numpy()

def call(model, x):
    return y_of(ask(model, x).exec())

async def later(model, x):
    return y_of(await ask(model, x).async_exec())

class TritonPythonModel:
    def initialize(self, args):
        ${indent(setup, 8)}

    ${isAsync ? 'async ' : ''}def one(self, request):
        x = pb.get_input_tensor_by_name(request, "X").as_numpy()
        ${indent(body, 8)}

    ${isAsync ? 'async ' : ''}def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", ${isAsync ? 'await ' : ''}self.one(request))]) for request in requests]
`
  return python(source, spec)
}
