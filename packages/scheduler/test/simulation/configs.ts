// A random model as the text of its config.
import { ensembleConfig, modelConfig } from '../../../../scripts/generate.ts'
import { NUMBER } from './tensors.ts'

const CONTROLS = [
  { kind: 'START', name: 'START', datatype: 'FP32' },
  { kind: 'READY', name: 'READY', datatype: 'FP32' },
  { kind: 'CORRID', name: 'CORRID', datatype: 'UINT32' },
]
const CACHE = 'response_cache { enable: true }'
const STATE = { inputName: 'BEFORE', outputName: 'AFTER', ...NUMBER }

const inputOf = (model, at) => model.inputNames?.[at] ?? `X${at}`
const outputOf = (model, at) => model.outputNames?.[at] ?? `Y${at}`

function signatureOf(model) {
  return {
    maxBatchSize: model.maxBatchSize,
    inputs: model.inputs.map((type, at) => ({ name: inputOf(model, at), ...type })),
    outputs: model.outputs.map((type, at) => ({ name: outputOf(model, at), ...type })),
  }
}

export function leafText(model, idleUs) {
  const { decoupled, isStateful, isIterative, memory, strategy, maxBatchSize, delayUs, queueSize, maxPadding } = model
  const sequenceBatching = {
    [strategy]: {
      maxQueueDelayUs: delayUs,
      maxCandidateSequences: model.slots ?? maxBatchSize,
      minimumSlotUtilization: 1,
    },
    idleUs,
    isIterative,
    controls: CONTROLS,
    states: memory === 'implicit' ? [STATE] : [],
  }
  const signature = signatureOf(model)
  const variable = (side) => signature[side].filter(({ dims }) => dims.includes(-1))
  const padding = [
    ...variable('inputs').map(({ name }) => `pad { input: "${name}" value: 0 }`),
    ...variable('outputs').map(({ name }) => `trim { output: "${name}" like: "X0" }`),
    maxPadding === 0.2 ? '' : `max_padding: ${maxPadding}`,
  ]
  const queue = `max_queue_delay_microseconds: ${delayUs} default_queue_policy { max_queue_size: ${queueSize} }`
  const extra = `dynamic_batching { ${queue} ${maxPadding ? padding.join(' ') : ''} }`
  return modelConfig({
    ...signature,
    backend: 'fake',
    decoupled,
    ...(isStateful || isIterative
      ? { sequenceBatching }
      : { extra: `${model.batches ? extra : ''} ${model.isCached ? CACHE : ''}` }),
  })
}

/** Each step asks for a version of its own, so that its calls can be told from those of the others. */
export function ensembleText(ensemble) {
  const steps = ensemble.steps.map(({ number, model, mode, inputs, outputs, flag, runsIf, otherwise }) => {
    const map = (nameOf, names) =>
      Object.fromEntries(names.flatMap((name, at) => (name ? [[nameOf(model, at), name]] : [])))
    const sliced = inputs.filter(({ isSliced }) => isSliced && mode === 'for_each').map(({ name }) => name)
    return {
      model: model.name,
      version: number,
      inputs: map(
        inputOf,
        inputs.map(({ name }) => name),
      ),
      outputs: map(outputOf, outputs),
      forEach: [...new Set(sliced)],
      [runsIf ? 'when' : 'unless']: flag,
      otherwise: map(
        outputOf,
        outputs.map((name, at) => name && otherwise[at]),
      ),
    }
  })
  return ensembleConfig({ ...signatureOf(ensemble), maxInflightRequests: ensemble.limit, steps })
}
