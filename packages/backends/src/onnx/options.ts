import type { InferenceSession } from 'onnxruntime-common'
import type { Device } from '../devices/device.ts'
import { countIn, flagIn, type ConfigParameters } from '../parameters.ts'

export type SessionOptions = InferenceSession.SessionOptions

export interface OnnxSettings {
  readonly parameters: ConfigParameters
  /** Triton's `optimization.graph.level`. */
  readonly graphOptimizationLevel: number
  /** For a model that does not set `intra_op_thread_count`. */
  readonly defaultThreads: number
}

/** All that `sessionOptions` reads. */
export const ONNX_PARAMETERS = [
  'intra_op_thread_count',
  'inter_op_thread_count',
  'execution_mode',
  'enable_mem_arena',
  'enable_mem_pattern',
]

const GRAPH_LEVELS: Record<number, SessionOptions['graphOptimizationLevel']> = {
  [-1]: 'basic',
  1: 'extended',
  2: 'disabled',
}
const MOST_THREADS = 1024
const FATAL_ONLY = 4

export function sessionOptions(device: Device, settings: OnnxSettings): SessionOptions {
  const { parameters, graphOptimizationLevel, defaultThreads } = settings
  const count = (name: string, fallback: number): number => countIn(parameters, name, fallback, 0, MOST_THREADS)
  const flag = (name: string, fallback: boolean): boolean => flagIn(parameters, name, fallback)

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
