// A config goes as far as it can: read, completed or compiled, pruned, drawn and advised on.
import assert from 'node:assert'
import protobuf from 'protobufjs'
import { BACKENDS, findBackend } from '../../../packages/backends/dist/index.js'
import * as configs from '../../../packages/config/dist/index.js'
import type { Compiled, ConfigDraft, Diagnostic, StepLookup } from '../../../packages/config/dist/index.js'
import { MOST_CONFIG_BYTES } from '../../../packages/config/dist/size.js'
import { decodeText, modelConfigSchema, stringifyJson } from '../../../packages/protocol/dist/index.js'
import { attempt, bytes, check, Refusal, type Target } from '../target.ts'
import { CONFIGS, STEP_MODELS } from './config-seeds.ts'

const port = (name: string) => ({ name, datatype: 'FP32' as const, shape: [-1, -1] })
const ONNX_FILE = { inputs: [port('x')], outputs: [port('y')] }

const steps = new Map<string, Compiled>()
const lookup: StepLookup = (name) =>
  steps.has(name)
    ? { found: true, signature: steps.get(name)!.config }
    : { found: false, why: 'unknown', others: steps.keys() }
for (const [name, text] of Object.entries(STEP_MODELS)) steps.set(name, load(text, name)!)

function load(text: string, model = 'm'): Compiled | undefined {
  const { draft, broken, diagnostics } = configs.readConfig({ model, file: 'config.pbtxt', text }, BACKENDS)
  checkDiagnostics(text, diagnostics, !draft)
  if (broken) checkDiagnostics(text, configs.checkBrokenEnsemble(broken, lookup))
  const compiled = draft && finish(text, draft)
  if (!compiled) return undefined

  const surroundings = { text, hasVersionFolder: true, runsBatches: true, latest: (name: string) => steps.get(name) }
  checkDiagnostics(text, configs.adviseOn(compiled, surroundings), false)
  const { config, plan } = compiled
  if (plan) {
    const models = compiled.steps.map((step) => step.config)
    plan.slots.forEach(({ writer, readers }) => check(readers.every((reader) => reader > writer)))
    config.outputs.forEach((_, output) => configs.prunePlan(plan, [output]))
    configs.exposeTensors(config, plan, models)
    assert.equal(configs.graphOf(config, plan, models).steps.length, plan.steps.length)
  }
  // What the server reports can be sent back to it, within the limit on size.
  const reported = stringifyJson(config.json)
  if (Buffer.byteLength(reported) <= MOST_CONFIG_BYTES) configs.configTextOf(reported)
  return compiled
}

function finish(text: string, written: ConfigDraft): Compiled | undefined {
  const backend = written.backend ?? 'onnxruntime'
  const { draft } =
    backend === 'ensemble' ? { draft: written } : configs.withBackend(written, findBackend(backend) ?? BACKENDS[0]!)
  const file = backend === 'onnxruntime' ? ONNX_FILE : undefined
  const facts = { file, modelFilename: file ? 'model.onnx' : '', autoComplete: true, defaultMaxBatchSize: 4 }
  const { config, plan, diagnostics } =
    backend === 'ensemble'
      ? configs.compileEnsemble(draft, lookup)
      : { ...configs.completeModel(draft, { ...facts, placedGroups: draft.instanceGroups }), plan: undefined }
  checkDiagnostics(text, diagnostics, !config)
  const named = draft.source.message.ensemble_scheduling?.step
  const models = plan?.steps.map(({ number }) => steps.get(named![number - 1]!.model_name)!) ?? []
  return config && { draft, config, plan, file, version: 1, steps: models }
}

function checkDiagnostics(text: string, diagnostics: readonly Diagnostic[], hasFailed?: boolean): void {
  if (hasFailed !== undefined)
    assert.equal(
      diagnostics.some(({ severity }) => severity === 'error'),
      hasFailed,
    )
  const lines = text.split(/\r\n?|\n/).length
  for (const { message, line = 1, column = 1 } of diagnostics) {
    check(line >= 1 && line <= lines && column >= 1, `${line}:${column} is not in the file`)
    // These are what a bug looks like once it has been caught and passed off as the config's fault.
    assert.doesNotMatch(message, /Cannot read propert|is not a function|is not iterable|call stack|\[object Object\]/)
  }
}

function wordsOf(object: protobuf.ReflectionObject): string[] {
  if (object instanceof protobuf.Enum) return Object.keys(object.values)
  const own = object instanceof protobuf.Type ? Object.keys(object.fields) : []
  return object instanceof protobuf.Namespace ? [...own, ...object.nestedArray.flatMap(wordsOf)] : []
}

const SCHEMA_WORDS = wordsOf(modelConfigSchema().root)
const NAMES = [...steps.keys(), 'tokenizer', 'pool', 'ensemble', 'm'].map((name) => `"${name}"`)

export const configText: Target = {
  form: 'text',
  words: [...SCHEMA_WORDS, ...NAMES],
  seeds: CONFIGS.map((text) => bytes(text)),
  run: (input) => load(decodeText(input)) !== undefined,
}

export const configJson: Target = {
  form: 'text',
  words: [...SCHEMA_WORDS.map((word) => `"${word}"`), ...NAMES],
  seeds: CONFIGS.map((text) => bytes(stringifyJson(load(text)!.config.json))),
  run(input) {
    const text = attempt(() => configs.configTextOf(input.toString()))
    return !(text instanceof Refusal) && load(text) !== undefined
  },
}
