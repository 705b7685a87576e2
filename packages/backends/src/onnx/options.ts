import type { InferenceSession } from 'onnxruntime-common'
import type { Device } from '../devices/device.ts'

export type SessionOptions = InferenceSession.SessionOptions

export interface OnnxSettings {
  readonly parameters: Readonly<Record<string, string>>
  /** Triton's `optimization.graph.level`. */
  readonly graphOptimizationLevel: number
  /** For a model that does not set `intra_op_thread_count`. */
  readonly defaultThreads: number
}

/** A config parameter with a value that cannot be used. */
export class ParameterError extends Error {
  readonly parameter: string

  constructor(parameter: string, expected: string, value: string) {
    super(`parameter '${parameter}' must be ${expected}, not '${value}'`)
    this.parameter = parameter
  }
}

const GRAPH_LEVELS: Record<number, SessionOptions['graphOptimizationLevel']> = {
  [-1]: 'basic',
  1: 'extended',
  2: 'disabled',
}
const BOOLEANS = new Map(Object.entries({ 1: true, true: true, on: true, 0: false, false: false, off: false }))
const FATAL_ONLY = 4

export function sessionOptions(device: Device, settings: OnnxSettings): SessionOptions {
  const { parameters, graphOptimizationLevel, defaultThreads } = settings
  const read = <T>(name: string, expected: string, parse: (text: string) => T | undefined, fallback: T): T => {
    const text = parameters[name]
    const value = text === undefined ? fallback : parse(text.trim().toLowerCase())
    if (value === undefined) throw new ParameterError(name, expected, text!)
    return value
  }
  const count = (name: string, fallback: number): number =>
    read(name, 'a whole number below 10000', (text) => (/^\d{1,4}$/.test(text) ? Number(text) : undefined), fallback)
  const flag = (name: string, fallback: boolean): boolean =>
    read(name, '0 or 1', (text) => BOOLEANS.get(text), fallback)

  return {
    executionProviders: device.kind === 'gpu' ? [{ name: 'cuda', deviceId: device.id }] : ['cpu'],
    intraOpNumThreads: count('intra_op_thread_count', defaultThreads),
    interOpNumThreads: count('inter_op_thread_count', 0),
    executionMode: flag('execution_mode', false) ? 'parallel' : 'sequential',
    enableCpuMemArena: flag('enable_mem_arena', true),
    enableMemPattern: flag('enable_mem_pattern', true),
    graphOptimizationLevel: GRAPH_LEVELS[graphOptimizationLevel] ?? 'all',
    // Its errors reach us as exceptions; its own log would write them again, past ours.
    logSeverityLevel: FATAL_ONLY,
    // Thread pools are per session, and ones that spin while idle take the cores from each other.
    extra: { session: { intra_op: { allow_spinning: '0' }, inter_op: { allow_spinning: '0' } } },
  }
}
