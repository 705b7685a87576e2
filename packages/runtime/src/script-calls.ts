// Business logic scripting: a call that a Python or JavaScript model makes to another model.
import type { Signature } from '@consort/config'
import { callDetached, checkRequestOptions, limitError, metadataBytes, refuseCall } from '@consort/scheduler'
import type { Execution } from '@consort/scheduler'
import { ConsortError, releaseAll, toFailure, type TensorList } from '@consort/tensor'
import type { Environment, NamedRef } from '@consort/workers'
import { CLOSING } from './admission.ts'
import type { Catalog } from './catalog.ts'
import type { Gateway } from './exchange.ts'
import { orderInputs, wantedOutputs } from './intake.ts'

/** A dead worker's output may be about anybody's request, and a script may pass it on in a form that is not redacted. */
const LAST_OUTPUT = 'The last of its output:'

export function scriptCaller(catalog: Catalog, gateway: Gateway): Environment['infer'] {
  const { admission, metadata, redact } = gateway
  // Shutdown waits for every request, so a background thread must not keep adding its own.
  const detached: Pick<Execution, 'call'> = {
    call: (model, call, listener) =>
      admission.closing ? refuseCall(call, listener, CLOSING) : callDetached(model, call, listener, gateway),
  }
  return (execution = detached, request, answer) => {
    try {
      const { config, version, loaded } = catalog.route(
        catalog.get(request.model, request.version),
        request.options.sequence,
      )
      if (config.decoupled && !request.streams) {
        const ways = 'call it with `decoupled=True` from Python, or with `stream` from JavaScript'
        throw new ConsortError(
          'UNSUPPORTED',
          `model '${config.name}' is using the decoupled transaction policy: ${ways}`,
        )
      }
      const inputs = orderInputs(config, request.inputs)
      const asked = request.outputs.map((name) => ({ name, classification: 0 }))
      const outputs = wantedOutputs(config, asked)
      const call = {
        inputs,
        outputs,
        gpuOutputs: request.keepsOnGpu ? outputs : undefined,
        options: request.options,
        isUnowned: request.isUnowned,
        member: request.member,
      }
      const { id, parameters, sequence } = request.options
      const textBytes = metadataBytes(parameters, id, sequence?.id)
      const refusal = checkRequestOptions(request.options) ?? metadata.charge(textBytes)
      if (refusal) throw new ConsortError(refusal.code, refusal.message)
      loaded.holds.take()
      return execution.call(loaded.servable, call, {
        respond: ({ outputs: tensors, parameters, final, flagsOnly = false, error, credit }) =>
          answer({ version, parameters, final, flagsOnly, error, outputs: named(config, outputs, tensors) }, credit),
        fail: ({ code, message }) =>
          answer({ code, message: message.includes(LAST_OUTPUT) ? redact(message) : message }),
        end() {
          metadata.refund(textBytes)
          loaded.holds.release()
        },
      })
    } catch (error) {
      releaseAll(request.inputs)
      const { code, message } = toFailure(error)
      answer({ code, message: limitError(message) })
      return { cancel() {} }
    }
  }
}

function named(model: Signature, wanted: readonly number[], tensors: TensorList): NamedRef[] {
  const present = wanted.filter((index) => tensors[index])
  return present.map((index) => {
    const { datatype, shape, block } = tensors[index]!
    return { name: model.outputs[index]!.name, datatype, shape, block }
  })
}
