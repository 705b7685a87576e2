import assert from 'node:assert'
import { compileEnsemble, completeModel, loadOrder, prunePlan, withBackend } from '@consort/config'
import fc from 'fast-check'
import t from 'tap'
import { findBackend } from '../../backends/dist/index.js'
import { compile, read, signature, step, tensor } from './helpers.ts'

const MODEL = signature({ a: {}, b: {} }, { o: {}, p: {} })

t.test('a pruned plan has just the steps and tensors that its outputs need', async (t) => {
  const sources = fc.array(fc.tuple(fc.nat(), fc.nat()), { minLength: 1, maxLength: 12 })
  const picks = fc.array(fc.nat(), { minLength: 1, maxLength: 5 })
  const property = fc.property(sources, picks, picks, (sources, returned, wanted) => {
    // t0 is the input. Step N writes t(2N+1) and t(2N+2), and reads two earlier tensors. The file lists them backwards.
    const reads = sources.map((pair, index) => pair.map((source) => source % (2 * index + 1)))
    const steps = reads.map(([a, b], index) => step('s', `a=t${a} b=t${b}`, `o=t${2 * index + 1} p=t${2 * index + 2}`))
    const outputs = [...new Set(returned.map((pick) => pick % (2 * steps.length + 1)))]
    const declared = outputs.map((id) => tensor('output', `t${id}`)).join('\n')
    const { plan } = compile(`max_batch_size: 8 ${declared} ensemble { ${steps.toReversed().join('\n')} }`, {
      s: MODEL,
    })
    const asked = wanted.map((pick) => pick % outputs.length)
    const pruned = prunePlan(plan, asked)

    const needed = new Set()
    const need = (id) => id > 0 && !needed.has(`t${id}`) && needed.add(`t${id}`) && reads[(id - 1) >> 1].forEach(need)
    for (const index of asked) need(outputs[index])
    const nameOf = (slot) => plan.slots[slot]?.name
    assert.deepStrictEqual(
      new Set(pruned.steps.flatMap((step) => step.outputs.map(({ slot }) => nameOf(slot)))),
      needed,
    )
    assert.deepStrictEqual(
      pruned.outputSlots.map(nameOf),
      outputs.map((id, index) => (asked.includes(index) ? `t${id}` : undefined)),
    )
    assert(pruned.steps.every((step) => step.outputs.length > 0))
    pruned.slots.forEach(({ name, writer, readers }, slot) => {
      const users = (side) => pruned.steps.flatMap((step, at) => step[side].flatMap((p) => (p.slot === slot ? at : [])))
      assert.equal(name, nameOf(slot))
      assert.deepStrictEqual([writer, readers], [users('outputs')[0] ?? -1, users('inputs')])
      assert(readers.every((reader) => reader > writer))
    })
    assert.deepStrictEqual(prunePlan(pruned, asked), pruned)
  })
  t.doesNotThrow(() => fc.assert(property, { seed: 1, numRuns: 200 }))
})

const STEPS = `${step('s', 'a=x b=x', 'o=t p=u')}\n${step('s', 'a=t b=u', 'o=y', 'model_version: 1')}`
const IO = `${tensor('input', 'x', '2 , 2', 'reshape { shape: [ 4 ] }')}\n${tensor('output', 'y')}`
const BRANCHES = [
  step('s', 'a=x b=x', 'o=t', 'when: "f" otherwise { key: "o" value: "x" }'),
  step('s', 'a=t b=x', 'o=y', 'unless: "f" when: "g"'),
  step('s', 'a=t b=x', 'o=y', 'when: "f" otherwise { key: "o" value: "t" }'),
  step('s', 'a=y b=u', 'o=z', 'for_each: [ "u" ]'),
]
const SAMPLES = [
  `ensemble { ${BRANCHES.join('\n')} }`,
  `ensemble { ${STEPS} max_inflight_requests: 2 }`,
  `platform: "ensemble" max_batch_size: 4 ${IO} ensemble_scheduling { ${STEPS} }`,
  `max_batch_size: 4 ${IO} version_policy { specific { versions: 1 } } instance_group { kind: KIND_GPU gpus: 0 }
   dynamic_batching { priority_levels: 2 default_priority_level: 1 priority_queue_policy { key: 1 value { } } }
   parameters { key: "k" value { string_value: "v" } }
   model_warmup { inputs { key: "x" value { data_type: TYPE_FP32 dims: [ 2 , 2 ] zero_data: true } } }`,
  `backend: "javascript" max_batch_size: 4 ${IO} sequence_batching { oldest { max_candidate_sequences: 2 }
   control_input { name: "s" control { kind: CONTROL_SEQUENCE_START int32_false_true: [ 0 , 1 ] } }
   control_input { name: "i" control { kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64 } }
   state { input_name: "a" output_name: "y" data_type: TYPE_FP32 dims: [ -1 ]
   initial_state { data_type: TYPE_FP32 dims: [ 4 ] data_file: "f" } } }`,
].map((text) => text.split(' '))
const ODD = ['', '"', '""', '"__proto__"', '__proto__', '-', '-1', '0', '9223372036854775807', '1e999', '\\', '/', '\0']

t.test('a damaged config gives either a result or errors with lines, and never throws', async (t) => {
  const word = fc.constantFrom(...new Set(SAMPLES.flat()), ...ODD)
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(8), fc.array(word, { maxLength: 2 })), {
    minLength: 1,
    maxLength: 2,
  })
  // Most edits break the syntax, so half of the runs swap a value for a value and reach the later checks.
  const isValue = (text) => /^["\d-]/.test(text)
  const swaps = fc.array(fc.tuple(fc.nat(), word.filter(isValue)), { minLength: 1, maxLength: 3 })
  const damaged = fc.oneof(
    fc
      .tuple(fc.constantFrom(...SAMPLES), edits)
      .map(([words, edits]) =>
        edits.reduce((all, [at, count, put]) => all.toSpliced(at % words.length, count, ...put), words),
      ),
    fc.tuple(fc.constantFrom(...SAMPLES), swaps).map(([words, swaps]) => {
      const values = [...words.keys()].filter((at) => isValue(words[at]))
      return swaps.reduce((all, [at, put]) => all.with(values[at % values.length], put), words)
    }),
  )
  const file = {
    inputs: [{ name: 'x', datatype: 'FP32', shape: [-1, 4] }],
    outputs: [{ name: 'y', datatype: 'FP32', shape: [-1, 4] }],
  }
  const facts = { backend: 'onnxruntime', modelFilename: 'f', file, autoComplete: true, defaultMaxBatchSize: 4 }
  const failed = (diagnostics) => diagnostics.some(({ severity }) => severity === 'error')
  const outcomes = new Set()
  const property = fc.property(damaged, (words) => {
    const { draft, diagnostics } = read(words.join(' '))
    assert.equal(draft === undefined, failed(diagnostics))
    assert(diagnostics.every(({ line, column }) => line >= 1 && column >= 1))
    if (draft === undefined) return
    loadOrder([draft])
    const result =
      draft.backend === 'ensemble'
        ? compileEnsemble(draft, (name) =>
            name === 's' ? { found: true, signature: MODEL } : { found: false, why: 'unknown' },
          )
        : completeModel(withBackend(draft, findBackend('onnxruntime')).draft, {
            ...facts,
            placedGroups: draft.instanceGroups,
          })
    assert.equal(result.config === undefined, failed(result.diagnostics))
    outcomes.add(`${draft.backend === 'ensemble'} ${result.config === undefined}`)
  })
  fc.assert(property, { seed: 1, numRuns: 2000 })
  t.equal(outcomes.size, 4, 'ensembles and models both loaded and failed after being read')
})
