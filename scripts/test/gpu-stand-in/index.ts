// Stand-in GPUs for tests, on Linux: NVIDIA's driver, ONNX Runtime's CUDA provider and an array library, on the CPU.
//
//   const gpus = standInGpus(t, { count: 2, memoryBytes: 2 ** 28 }) // Before whatever uses them, so that it ends last.
//   const { infer } = await serve(t, models, { machine: gpus.machine })
//   gpus.counters(0).uploadedBytes
//   gpus.spoil(pid)
//
// `standInGpus` sets `env` in this process until the test ends, so every child process finds the stand-in. This process
// does not: a loader reads LD_LIBRARY_PATH only as it starts. The test fails if any process has broken one of CUDA's
// rules, unless the test has taken that violation with `takeViolations()`.
//
// Where CUDA leaves something open, the stand-in takes the worst case:
// - The host faults on a device address, and new memory holds the byte 0xcd.
// - A copy is done only when a call must wait for it. A run waits for no stream, and neither does a free.
// - Touching an opened allocation whose exporter has freed it or died spoils the importer. So does a run with
//   SPOILING_VALUE anywhere in an FP32 input. A spoiled process stays so on all of its GPUs.
// - A handle opens only on its exporter's GPU.
// - A graph's replay overwrites every block that the session's allocator has given out since that graph's capture.
//
// It does not know which operators lack a CUDA kernel, charges no memory for weights or intermediate tensors, and
// ignores CUDA_VISIBLE_DEVICES. It says that a model's input or output is in host memory if its name begins with HOST_.
//
// Python finds `gpu_array`, in the place of PyTorch or CuPy, and as much of `cuda.bindings` as tritonclient calls.
import {
  closeSync,
  copyFileSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { RECORD_FILE } from '../../../packages/backends/src/cuda/runtime.ts'
import { CORE_LIBRARY, WHEELS } from '../../../packages/backends/src/cuda/wheels.ts'
import { onnxRuntimeFolder } from '../../../packages/backends/src/onnx/location.ts'
import { buildLibraries, DRIVER, PROVIDER, SOURCES } from './build.ts'

export const SPOILING_VALUE = -700700
/** As `init`, this makes cuInit kill its process. */
export const INIT_CRASHES = -1

/** A copy between two GPUs counts on its target. `runs` includes captures and replays; a first run is a plan too. */
const COUNTERS = [
  'uploads',
  'uploadedBytes',
  'downloads',
  'downloadedBytes',
  'deviceCopies',
  'deviceCopiedBytes',
  'pageableBytes',
  'runs',
  'captures',
  'replays',
  'plans',
] as const
export type Counters = Record<(typeof COUNTERS)[number] | 'allocatedBytes', number>

// The layout of `State` in driver.h, in words of 64 bits.
const [MAX_GPUS, MAX_PROCESSES] = [8, 1024]
const [FAILS_ALLOCATIONS_AT, FAILS_EXPORTS_AT, PROCESS_COUNT_AT, COUNTERS_AT] = [4, 5, 6, 7]
const PROCESSES_AT = COUNTERS_AT + MAX_GPUS * COUNTERS.length
const [IS_SPOILED_AT, ALLOCATED_AT, PROCESS_WORDS] = [1, 2, 2 + MAX_GPUS]

export const uuidOf = (id) => `GPU-${[4, 2, 2, 2, 6].map((bytes) => `a${id}`.repeat(bytes)).join('-')}`

export function standInGpus(t, { count = 1, memoryBytes = 2 ** 30 } = {}) {
  const { folder, env: driverEnv, ...controls } = openDriver(t, { count, memoryBytes })
  const libraries = join(folder, 'consort-libraries')
  mkdirSync(libraries)
  for (const name of [...WHEELS.flatMap((wheel) => Object.keys(wheel.libraries)), RECORD_FILE]) {
    if (name !== CORE_LIBRARY) writeFileSync(join(libraries, name), '')
  }
  symlinkSync(join(buildLibraries(), PROVIDER), join(libraries, CORE_LIBRARY))
  const real = join(onnxRuntimeFolder(), 'bin/napi-v6/linux', process.arch, 'libonnxruntime.so.1')
  symlinkSync(real, join(folder, 'real-onnxruntime'))
  const PYTHONPATH = [join(SOURCES, 'python'), process.env.PYTHONPATH].filter(Boolean).join(delimiter)
  const env = { ...driverEnv, PYTHONPATH }
  setEnv(t, env)
  const gpus = [...Array(count).keys()]
  const machine = { cores: 2, gpus, hasCudaProvider: true, gpuUuids: gpus.map(uuidOf), driverCudaVersion: 13000 }
  return { env, machine, ...controls }
}

/** Gives the variables with which a process finds the driver, and no CUDA install. `init` is what cuInit returns. */
export function standInDriver(t, options: { count?: number; init?: number; version?: number } = {}) {
  return openDriver(t, options).env
}

function openDriver(t, { count = 1, memoryBytes = 2 ** 30, init = 0, version = 13000 }) {
  if (count > MAX_GPUS) throw new Error(`the stand-in has at most ${MAX_GPUS} GPUs`)
  const built = buildLibraries()
  const folder = mkdtempSync(join(tmpdir(), 'consort-gpus-'))
  const [stateFile, violationsFile] = [join(folder, 'state'), join(folder, 'violations')]
  copyFileSync(join(built, DRIVER), join(folder, DRIVER))
  const initial = new BigInt64Array(PROCESSES_AT + MAX_PROCESSES * PROCESS_WORDS)
  initial.set([count, memoryBytes, version, init].map(BigInt))
  writeFileSync(stateFile, initial)
  writeFileSync(violationsFile, '')

  const read = () => {
    const bytes = readFileSync(stateFile)
    const word = (at: number) => Number(bytes.readBigInt64LE(8 * at))
    const processes = Array.from({ length: word(PROCESS_COUNT_AT) }, (_, index) => PROCESSES_AT + index * PROCESS_WORDS)
    return { word, processes }
  }
  const write = (at: number, value: boolean) => {
    const file = openSync(stateFile, 'r+')
    writeSync(file, BigInt64Array.of(BigInt(value)), 0, 8, 8 * at)
    closeSync(file)
  }
  let takenCount = 0
  /** The rules that have been broken since the last call, one a line. */
  const takeViolations = (): string[] => {
    const lines = readFileSync(violationsFile, 'utf8').split('\n').slice(takenCount, -1)
    takenCount += lines.length
    return lines
  }
  t.teardown(() => {
    const violations = takeViolations()
    rmSync(folder, { recursive: true, force: true })
    if (violations.length > 0) throw new Error(`CUDA's rules were broken:\n${violations.slice(0, 20).join('\n')}`)
  })

  return {
    folder,
    env: {
      LD_LIBRARY_PATH: folder,
      CUDA_VISIBLE_DEVICES: undefined,
      CONSORT_CUDA_DIR: folder,
      CONSORT_STAND_IN_FOLDER: folder,
    },
    takeViolations,
    /** Totals of all processes so far, but `allocatedBytes` is what live processes hold now. */
    counters(gpu = 0): Counters {
      const { word, processes } = read()
      const totals = COUNTERS.map((name, at) => [name, word(COUNTERS_AT + gpu * COUNTERS.length + at)])
      const held = processes.filter((at) => isAlive(word(at))).map((at) => word(at + ALLOCATED_AT + gpu))
      return { ...Object.fromEntries(totals), allocatedBytes: held.reduce((sum, bytes) => sum + bytes, 0) }
    },
    /** The live processes that have loaded the driver. */
    pids(): number[] {
      const { word, processes } = read()
      return processes.map(word).filter(isAlive)
    },
    /** From now on, that process's CUDA work fails with CUDA_ERROR_ILLEGAL_ADDRESS. */
    spoil(pid: number): void {
      const { word, processes } = read()
      const at = processes.findLast((at) => word(at) === pid)
      if (at === undefined) throw new Error(`process ${pid} has not loaded the driver`)
      write(at + IS_SPOILED_AT, true)
    },
    /** While this is on, every allocation of device memory fails as if the GPU were full. */
    failAllocations: (isOn = true) => write(FAILS_ALLOCATIONS_AT, isOn),
    /** From now on, no allocation has an IPC handle, as on a platform without CUDA IPC. */
    failExports: () => write(FAILS_EXPORTS_AT, true),
  }
}

function isAlive(pid: number): boolean {
  try {
    return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
  } catch {
    return false
  }
}

/** Sets variables of this process until the test ends. */
export function setEnv(t, variables) {
  const apply = (name, value) =>
    value === undefined ? Reflect.deleteProperty(process.env, name) : (process.env[name] = value)
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name]
    t.teardown(() => void apply(name, before))
    apply(name, value)
  }
}
