import { toInferRequest, toInferResult } from '@consort/protocol'
import { python, row, until } from './support.ts'

const DECOUPLED = 'model_transaction_policy { decoupled: true }'

/**
 * A Python model whose `execute` is `body`, with `|` at the start of each further line. `item(value)` is a response,
 * `x_of(request)` a number, `ask(model, x)` a BLS request, and `note(text)` leaves a line in the log.
 */
export function sending(body, { extra = '', decoupled = true, ...spec } = {}) {
  const source = `
import asyncio, contextvars, itertools, os, signal, threading, time
import numpy as np
import triton_python_backend_utils as pb

FINAL = pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL
note = pb.Logger.log_info

def item(value):
    return pb.InferenceResponse([pb.Tensor("Y", np.array([[value]], np.float32))])

def x_of(request):
    return int(request.inputs()[0].as_numpy().item())

def y_of(response):
    if response.has_error():
        return response.error().code().name
    return int(response.output_tensors()[0].as_numpy().item()) if response.output_tensors() else None

def ask(model, x):
    return pb.InferenceRequest(model_name=model, inputs=[pb.Tensor("X", np.array([[x]], np.float32))])

def thread(work, *args):
    threading.Thread(target=work, args=args, daemon=True).start()

class TritonPythonModel:
    kept = []

    ${/await |async for/.test(body) ? 'async ' : ''}def execute(self, requests):
        request = requests[0]
        x, case, sender = x_of(request), request.request_id(), request.get_response_sender()
        ${body.replace(/\n\s*\| ?/g, '\n        ')}
`
  const model = python(source, spec)
  return { ...model, config: [model.config, decoupled ? DECOUPLED : '', extra].join('\n') }
}

/**
 * Starts a request. `heard` has each response's Y or error code, then `final` or the failure's code. With `paused`,
 * responses are kept until `resume`.
 */
export function listen(runtime, name, x, { paused = false, ...options } = {}) {
  const held = []
  const stream = {
    heard: [],
    failure: undefined,
    hasEnded: false,
    ended: () => until(() => stream.hasEnded, `the end of ${name}`).then(() => stream.heard),
    hears: (count) => until(() => stream.heard.length >= count, `${count} responses of ${name}`),
    cancel: () => running.cancel(),
    resume() {
      paused = false
      for (const response of held.splice(0)) response.release()
    },
  }
  const running = runtime.model(name).infer(
    toInferRequest({ X: row(x) }, options, () => 'FP32'),
    {
      onResponse(response, final) {
        if (!response.flagsOnly) stream.heard.push(response.error?.code ?? toInferResult(response).outputs.Y.data[0])
        if (final) stream.heard.push(response.flagsOnly ? 'final alone' : 'final')
        stream.hasEnded = final
        if (paused) held.push(response)
        else response.release()
      },
      onFailure(failure) {
        stream.heard.push(failure.code)
        Object.assign(stream, { failure, hasEnded: true })
      },
    },
  )
  return stream
}
