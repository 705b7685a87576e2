import { fitsDims, formatShape, isShape } from '@consort/tensor'
import { warmupName } from '../convert.ts'
import type { ConfigMessage, TensorMessage, WarmupInputMessage } from '../message.ts'
import { quoteAll, type Report } from '../report.ts'
import { declaredTensors } from '../sequence/declared.ts'
import { didYouMean } from '../suggest.ts'
import type { Path } from '../text/places.ts'
import { staysInside } from './paths.ts'

export function checkWarmup(message: ConfigMessage, report: Report): void {
  const inputs = declaredTensors(message, 'input').map(({ tensor }) => tensor)
  const names = inputs.map(({ name }) => name)
  const maxRows = Math.max(1, message.max_batch_size)
  message.model_warmup.forEach((sample, index) => {
    if (!report.places.intact(['model_warmup', index])) return
    const fail = (path: Path, text: string, tensor?: string) =>
      report.error(['model_warmup', index, ...path], `warm-up sample '${warmupName(sample, index)}' ${text}`, {
        tensor,
      })

    if (sample.batch_size > maxRows) {
      fail(['batch_size'], `has a 'batch_size' of ${sample.batch_size}, but the model takes at most ${maxRows}`)
    }
    let unknownCount = 0
    for (const [name, given] of Object.entries(sample.inputs)) {
      const declared = inputs[names.indexOf(name)]
      if (declared === undefined) {
        unknownCount++
        fail(
          ['inputs', name],
          `gives input '${name}', but the model's inputs are ${quoteAll(names)}${didYouMean(name, names)}`,
          name,
        )
        continue
      }
      for (const [field, text] of faultsOf(given, declared)) {
        fail(['inputs', name, field], `gives input '${name}' ${text}`, name)
      }
    }
    const missing = message.input.filter(({ name, optional }) => !optional && !Object.hasOwn(sample.inputs, name))
    // A misspelt name leaves an input missing, and has been reported.
    if (missing.length <= unknownCount) return
    for (const { name } of missing) fail(['inputs'], `lacks the required input '${name}'`, name)
  })
}

function* faultsOf(given: WarmupInputMessage, declared: TensorMessage): Generator<[field: string, text: string]> {
  if (given.data_type !== declared.data_type) {
    const type = given.data_type === 'TYPE_INVALID' ? `no 'data_type'` : given.data_type
    yield ['data_type', `${type}, but the model takes ${declared.data_type}`]
  }
  const shape = given.dims.map(Number)
  const dims = declared.dims.map(Number)
  if (!isShape(shape)) {
    yield ['dims', `'dims' [${given.dims.join(',')}], but a sample needs actual sizes`]
  } else if (!fitsDims(shape, dims)) {
    yield ['dims', `'dims' ${formatShape(shape)}, but the model takes ${formatShape(dims)}`]
  }
  const file = given.input_data_file
  if ((given.zero_data ?? given.random_data ?? file) === undefined) {
    yield ['zero_data', `no data: set 'zero_data', 'random_data' or 'input_data_file'`]
  } else if (file !== undefined && !staysInside(file)) {
    yield ['input_data_file', `the file '${file}', which is not inside the 'warmup' folder`]
  }
}
