// Decoupled models for the tests of whatever reads streams.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { backchannel, javascript, python, repository, tensor } from './support.ts'

export const ENDLESS = 1e9

/**
 * Its `model` gives Y = 0, 1, ... up to X. The parameter `pad` adds so many bytes to each, `failAt` throws in place of that
 * item, and `holdAt` waits before it for `release()` or a cancellation. `runs[id]` is `{ made, ended }` for each request.
 */
export function counter(t) {
  const released = join(repository(t), 'released-')
  const runs = {}
  const channel = backchannel(t, ({ id, ...run }) => (runs[id] = run))
  const source = `${channel.source}
    import { existsSync } from 'node:fs'
    import { setTimeout as sleep } from 'node:timers/promises'
    export async function* execute({ id, inputs, parameters: { pad, failAt, holdAt }, signal }) {
      let made = 0
      try {
        for (let y = 0; ; y++) {
          while (y === holdAt && !existsSync(${JSON.stringify(released)} + id)) await sleep(2, null, { signal })
          if (y === failAt) throw new Error('failed at ' + y)
          if (y === inputs.X.data[0]) return
          tell({ id, made: ++made, ended: false })
          yield { Y: { shape: [1, 1], data: [y] }, PAD: pad && { shape: [1, 1], data: ['x'.repeat(pad)] } }
        }
      } finally {
        tell({ id, made, ended: true })
      }
    }`
  const outputs = [tensor('Y'), tensor('PAD', 'BYTES')]
  const model = javascript(source, { outputs, decoupled: true })
  return { model, runs, release: (id) => writeFileSync(released + id, '') }
}

/** Sends Y = 0, an error that does not end the stream, and Y = 1; or with an X of 0, the error first. */
export const stumbler = python(
  `import numpy as np
import triton_python_backend_utils as pb

class TritonPythonModel:
    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            item = lambda y: pb.InferenceResponse([pb.Tensor("Y", np.full((1, 1), y, np.float32))])
            if pb.get_input_tensor_by_name(request, "X").as_numpy().item():
                sender.send(item(0))
            sender.send(pb.InferenceResponse(error=pb.TritonError("stumbled", pb.TritonError.UNAVAILABLE)))
            sender.send(item(1), flags=pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
`,
  { decoupled: true },
)
