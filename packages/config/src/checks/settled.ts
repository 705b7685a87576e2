import { backendOf } from '../backend.ts'
import type { ConfigMessage } from '../message.ts'
import type { Report } from '../report.ts'
import { checkSequenceTensors } from '../sequence/checks.ts'
import { checkPreferredSizes } from './batching.ts'
import { checkPadding } from './padding.ts'
import { checkRagged } from './ragged.ts'
import { SIDES } from './tensors.ts'
import { checkWarmup } from './warmup.ts'

/** The checks that need the final batch size and tensors. */
export function checkSettled(message: ConfigMessage, report: Report): void {
  if (!report.places.intact(['max_batch_size'])) return
  checkPreferredSizes(message, report)
  checkRagged(message, report)
  checkPadding(message, report)
  if (report.places.intact(['sequence_batching'])) {
    checkSequenceTensors(message, report)
    if (report.places.intact(['input']) && !message.ensemble_scheduling) checkWarmup(message, report)
  }

  const batches = message.max_batch_size > 0
  const isOnnx = backendOf(message) === 'onnxruntime'
  if (isOnnx && message.model_transaction_policy?.decoupled) {
    report.error(['model_transaction_policy'], 'an ONNX model gives one response, so it cannot be decoupled')
  }
  for (const side of SIDES) {
    message[side].forEach((tensor, index) => {
      const fail = (field: string, text: string) => {
        if (!report.places.intact([side, index, field])) return
        report.error([side, index, field], `${side} '${tensor.name}' ${text}`, { tensor: tensor.name })
      }
      if (!batches && tensor.reshape?.shape.length === 0) {
        fail('reshape', `has an empty 'reshape', which needs a batch axis, but 'max_batch_size' is 0`)
      }
      if (isOnnx && tensor.data_type === 'TYPE_BF16') {
        fail('data_type', 'is TYPE_BF16, which is not supported by ONNX Runtime for Node.js; cast it inside the model')
      }
      if (isOnnx && batches && 'optional' in tensor && tensor.optional) {
        fail('optional', 'is optional, which is not supported for an ONNX model that batches')
      }
    })
  }
}
