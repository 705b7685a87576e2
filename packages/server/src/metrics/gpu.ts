import type { MetricFamily } from '@consort/protocol'
import type { Logger } from '@consort/tensor'
import { NOT_FOUND, openQuery, type Query } from './gpu-query.ts'
import type { Sensor } from './sensor.ts'

/** nvidia-smi's field, the series, and the factor between their units. */
const FIELDS = [
  ['power.draw', 'nv_gpu_power_usage', 'Power drawn, in watts', 1],
  ['power.limit', 'nv_gpu_power_limit', 'The power limit, in watts', 1],
  ['utilization.gpu', 'nv_gpu_utilization', 'The share of time that the GPU was busy, from 0 to 1', 0.01],
  ['memory.total', 'nv_gpu_memory_total_bytes', "The GPU's memory", 2 ** 20],
  ['memory.used', 'nv_gpu_memory_used_bytes', "The GPU's memory in use", 2 ** 20],
] as const
const COMMAND = [
  'nvidia-smi',
  `--query-gpu=uuid,${FIELDS.map(([field]) => field).join()}`,
  '--format=csv,noheader,nounits',
]

/** nvidia-smi ignores CUDA_VISIBLE_DEVICES, so only `uuids` are kept. A figure that a GPU does not give is left out. */
export class GpuSensor implements Sensor {
  readonly #uuids: readonly string[]
  readonly #log: Logger
  readonly #query: Query
  /** By UUID, in the order of FIELDS. */
  #readings = new Map<string, number[]>()
  #arriving: Map<string, number[]> | undefined
  readonly #joules = new Map<string, number>()
  #readMs = 0
  #hasWarned = false

  constructor(uuids: readonly string[], log: Logger) {
    this.#uuids = uuids
    this.#log = log
    this.#query = openQuery(COMMAND, {
      onLine: (line) => this.#onLine(line),
      onStatus: (status) => this.#onSample(status),
      onStopped: () => this.#readings.clear(),
    })
  }

  sample(): void {
    // A driver that is slow or stuck is not asked again, and its last figures are not passed off as current.
    if (this.#arriving) return void (performance.now() - this.#readMs > 60_000 && this.#readings.clear())
    if (this.#query.run()) this.#arriving = new Map()
  }

  read(): MetricFamily[] {
    const series = (values: Iterable<readonly [string, number]>) =>
      [...values].filter(([, value]) => !Number.isNaN(value)).map(([gpu_uuid, value]) => [{ gpu_uuid }, value] as const)
    const gauges = FIELDS.map(([, name, help, factor], at): MetricFamily => {
      const values = Array.from(this.#readings, ([uuid, figures]) => [uuid, figures[at]! * factor] as const)
      return { name, kind: 'gauge', help, series: series(values) }
    })
    const help = 'Joules used since the server started, summed from samples of the power'
    return [...gauges, { name: 'nv_energy_consumption', kind: 'counter', help, series: series(this.#joules) }]
  }

  stop(): void {
    this.#query.stop()
  }

  #onLine(line: string): void {
    const [uuid = '', ...figures] = line.split(', ')
    if (figures.length === FIELDS.length && this.#uuids.includes(uuid))
      this.#arriving?.set(uuid, figures.map(parseFloat))
  }

  #onSample(status: number): void {
    if (status === NOT_FOUND) return this.stop()
    if (status !== 0 && !this.#hasWarned) {
      this.#hasWarned = true
      this.#log.warn({}, `nvidia-smi ended with status ${status}, so GPU metrics may be missing (--allow-gpu-metrics)`)
    }
    const nowMs = performance.now()
    for (const [uuid, [watts]] of this.#arriving ?? []) {
      const seconds = this.#readings.has(uuid) ? (nowMs - this.#readMs) / 1000 : 0
      if (watts! >= 0) this.#joules.set(uuid, (this.#joules.get(uuid) ?? 0) + watts! * seconds)
    }
    this.#readings = this.#arriving ?? new Map<string, number[]>()
    this.#arriving = undefined
    this.#readMs = nowMs
  }
}
