import { python } from './support.ts'

const DECOUPLED = 'model_transaction_policy { decoupled: true }'
const flag = (kind) =>
  `control_input { name: "${kind}" control { kind: CONTROL_SEQUENCE_${kind} fp32_false_true: [0, 1] } }`
export const controls = (idType = 'UINT64') =>
  `${['START', 'END', 'READY'].map(flag).join(' ')}
  control_input { name: "ID" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_${idType} } }`

/** Sends 0, 1, 2 and so on, one in each iteration, until it has sent X of them. With an X of 0 it never ends. */
export const COUNT = `sender.send(item(at), FINAL if at + 1 == x else 0)
  | if at + 1 != x: again()`

/**
 * An iterative model that keeps its state by correlation id. `body` runs for each request that is no filler, and sees
 * its id as `case`, its input as `x`, and the number of its earlier iterations as `at`. `again()` reschedules it, and
 * `self.batches` has the cases of each batch so far.
 */
export function iterative(body, { decoupled = true, batching = `oldest {} ${controls()}`, extra = '', ...spec } = {}) {
  const [async, wait] = body.includes('await ') ? ['async ', 'await '] : ['', '']
  const source = `
import asyncio, os, threading, time
import numpy as np
import triton_python_backend_utils as pb

FINAL, note = pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL, pb.Logger.log_info

def item(value, width=1):
    return pb.InferenceResponse([pb.Tensor("Y", np.full((1, width), value, np.float32))])

def read(request, name):
    return pb.get_input_tensor_by_name(request, name).as_numpy().item()

def ask(model, x):
    return pb.InferenceRequest(model_name=model, inputs=[pb.Tensor("X", np.array([[x]], np.float32))])

class TritonPythonModel:
    counts, kept, batches = {}, {}, []

    ${async}def one(self, request):
        if not read(request, "READY"):
            return ${decoupled ? 'request.get_response_sender().send(flags=FINAL)' : 'item(0)'}
        key, x, case, sender = read(request, "ID"), read(request, "X"), request.request_id(), request.get_response_sender()
        at = self.counts[key] = 0 if read(request, "START") else self.counts[key] + 1
        again = lambda: request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)
        ${body.replace(/\n\s*\| ?/g, '\n        ')}

    ${async}def execute(self, requests):
        self.batches.append([request.request_id() for request in requests])
        responses = [${wait}self.one(request) for request in requests]
        return ${decoupled ? 'None' : 'responses'}
`
  const settings = `sequence_batching { ${batching.includes('iterative_sequence') ? '' : 'iterative_sequence: true'} ${batching} }`
  return python(source, { maxBatchSize: 4, ...spec, extra: [settings, decoupled ? DECOUPLED : '', extra].join('\n') })
}
