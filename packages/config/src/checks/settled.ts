import type { BackendRules } from '../backend.ts'
import type { ConfigMessage } from '../message.ts'
import type { Report } from '../report.ts'
import { checkSequenceTensors } from '../sequence/checks.ts'
import { checkPreferredSizes } from './batching.ts'
import { checkRouteTensors } from './openai.ts'
import { checkPadding } from './padding.ts'
import { checkRagged } from './ragged.ts'
import { SIDES } from './tensors.ts'
import { checkWarmup } from './warmup.ts'

/** The checks that need the final batch size and tensors. */
export function checkSettled(message: ConfigMessage, rules: BackendRules | undefined, report: Report): void {
  if (!report.places.intact(['max_batch_size'])) return
  checkPreferredSizes(message, report)
  checkRagged(message, rules?.joinsBatches ?? false, report)
  checkPadding(message, rules?.joinsBatches ?? false, report)
  checkRouteTensors(message, report)
  if (report.places.intact(['sequence_batching'])) {
    checkSequenceTensors(message, report)
    if (report.places.intact(['input']) && !message.ensemble_scheduling) checkWarmup(message, report)
  }

  for (const side of message.max_batch_size > 0 ? [] : SIDES) {
    message[side].forEach(({ name, reshape }, index) => {
      if (reshape?.shape.length !== 0 || !report.places.intact([side, index, 'reshape'])) return
      const text = `${side} '${name}' has an empty 'reshape', which needs a batch axis, but 'max_batch_size' is 0`
      report.error([side, index, 'reshape'], text, { tensor: name })
    })
  }
}
