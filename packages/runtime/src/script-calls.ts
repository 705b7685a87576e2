// Business logic scripting: a call that a Python or JavaScript model makes to another model.
import type { Environment, NamedRef } from '@consort/backends'
import { releaseAll, toFailure, type Failure } from '@consort/tensor'
import type { Catalog } from './catalog.ts'
import { orderInputs, wantedOutputs } from './intake.ts'

export function scriptCaller(catalog: Catalog): Environment['infer'] {
  return (execution, request, answer) => {
    const refuse = (failure: Failure): void => {
      releaseAll(request.inputs)
      answer(failure)
    }
    try {
      const { config, version, loaded } = catalog.get(request.model, request.version)
      const inputs = orderInputs(config, request.inputs)
      const asked = request.outputs.map((name) => ({ name, classification: 0 }))
      const outputs = wantedOutputs(config, asked)
      const call = (): void =>
        execution.call(
          loaded.servable,
          { inputs, outputs, options: request.options },
          {
            respond({ outputs: tensors, parameters }) {
              const named = outputs.flatMap((index): NamedRef | [] =>
                tensors[index] ? { ...tensors[index], name: config.outputs[index]!.name } : [],
              )
              answer({ version, parameters, outputs: named })
            },
            fail: ({ code, message }) => answer({ code, message }),
          },
        )

      // A model that is being restarted is waited for. Only one that says so itself is not ready.
      const verdict = loaded.servable.isReady()
      if (typeof verdict === 'boolean') return call()
      const notReady: Failure = { code: 'UNAVAILABLE', message: `model '${config.name}' is not ready` }
      void verdict.then((isReady) => (isReady ? call() : refuse(notReady)))
    } catch (error) {
      refuse(toFailure(error))
    }
  }
}
