// The code of the bench's Python and JavaScript models, each from a tensor X to a tensor Y. The Python runs on Triton too.

const HEAD = `import time

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:`

/** `expression` is NumPy, of the array `x`. It spins for `busyUs`, since a sleep that short overshoots. */
export function pythonStep(expression: string, busyUs = 0): string {
  const spin = `
            end = time.perf_counter() + ${busyUs}e-6
            while time.perf_counter() < end:
                pass`
  return `${HEAD}
    def execute(self, requests):
        responses = []
        for request in requests:${busyUs > 0 ? spin : ''}
            x = pb_utils.get_input_tensor_by_name(request, "X").as_numpy()
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("Y", ${expression})]))
        return responses
`
}

/** Sends X items as fast as it may, the first filled with 0, the next with 1, and so on. */
export function pythonProducer(width: number): string {
  return `${HEAD}
    def execute(self, requests):
        for request in requests:
            sender = request.get_response_sender()
            for index in range(pb_utils.get_input_tensor_by_name(request, "X").as_numpy().item()):
                item = np.full((1, ${width}), index, np.int32)
                sender.send(pb_utils.InferenceResponse([pb_utils.Tensor("Y", item)]))
            sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
`
}

/** Calls `models` in turn. */
export function pythonScript(models: readonly string[], isAsync: boolean): string {
  return `${HEAD}
    ${isAsync ? 'async ' : ''}def execute(self, requests):
        responses = []
        for request in requests:
            x = pb_utils.get_input_tensor_by_name(request, "X").as_numpy()
            for model in ${JSON.stringify(models)}:
                inputs = [pb_utils.Tensor("X", x)]
                call = pb_utils.InferenceRequest(model_name=model, inputs=inputs, requested_output_names=["Y"])
                answer = ${isAsync ? 'await call.async_exec()' : 'call.exec()'}
                if answer.has_error():
                    raise pb_utils.TritonModelException(answer.error().message())
                x = pb_utils.get_output_tensor_by_name(answer, "Y").as_numpy()
            responses.append(pb_utils.InferenceResponse([pb_utils.Tensor("Y", x)]))
        return responses
`
}

/** Calls `models` in turn. */
export function javascriptScript(models: readonly string[]): string {
  return `export async function execute({ inputs: { X } }, context) {
  for (const model of ${JSON.stringify(models)}) X = (await context.infer(model, { X })).outputs.Y
  return { Y: X }
}
`
}
