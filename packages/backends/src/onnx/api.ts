// ONNX Runtime's C API. Each function is found by its place in the `OrtApi` table, which only ever grows.
import { promisify } from 'node:util'
import koffi from 'koffi'
import { explainUnloadable } from './unloadable.ts'

export type Pointer = bigint
export type Api = ReturnType<typeof bindApi>

const API_VERSION = 24
const [POINTER, INT, SIZE, TEXT, TEXTS] = ['void *', 'int', 'size_t', 'str', 'const char **']

let api: Api | undefined

/** Once for each thread. A process loads one library. */
export function loadApi(library: string): Api {
  try {
    return (api ??= bindApi(library))
  } catch (error) {
    throw new Error(explainUnloadable(error), { cause: error })
  }
}

function bindApi(library: string) {
  const base: unknown = koffi.load(library).func('void *OrtGetApiBase()')()
  const table: unknown = koffi.call(koffi.decode(base, POINTER), koffi.proto(POINTER, [INT]), API_VERSION)
  if (!table) throw new Error(`${library} is older than version 1.${API_VERSION}`)
  const entry = <Result = void>(index: number, result: string, ...types: string[]) =>
    koffi.decode(koffi.decode(table, index * 8, POINTER), koffi.proto(result, types)) as NativeFunction<Result>

  const [messageOf, releaseStatus] = [entry<string>(2, TEXT, POINTER), entry(93, 'void', POINTER)]
  const check = (status: Pointer | null): void => {
    if (!status) return
    const message = messageOf(status)
    releaseStatus(status)
    throw new Error(message)
  }
  const out = new BigUint64Array(1)
  /** One that returns a status. */
  const call = (index: number, ...types: string[]) => {
    const raw = entry<Pointer | null>(index, POINTER, ...types)
    return (...args: unknown[]): void => check(raw(...args))
  }
  /** The same for one whose last parameter receives a pointer or a count, which is 0 for null. */
  const get = (index: number, ...types: string[]) => {
    const raw = entry<Pointer | null>(index, POINTER, ...types, POINTER)
    return (...args: unknown[]): bigint => ((out[0] = 0n), check(raw(...args, out)), out[0])
  }
  /** The same on one of libuv's threads. */
  const getLater = (index: number, ...types: string[]) => {
    const raw = promisify(entry(index, POINTER, ...types, POINTER).async) as (
      ...args: unknown[]
    ) => Promise<Pointer | null>
    return async (...args: unknown[]): Promise<bigint> => {
      const result = new BigUint64Array(1)
      check(await raw(...args, result))
      return result[0]!
    }
  }
  const release = (index: number) => entry(index, 'void', POINTER)
  const ports = (count: number, name: number, type: number) => ({
    count: get(count, POINTER),
    name: get(name, POINTER, SIZE, POINTER),
    typeInfo: get(type, POINTER, SIZE),
  })

  return {
    createThreadingOptions: get(121),
    setGlobalIntraOpThreads: call(147, POINTER, INT),
    setGlobalInterOpThreads: call(148, POINTER, INT),
    setGlobalSpinning: call(149, POINTER, INT),
    createEnv: get(119, INT, TEXT, POINTER),
    createCpuMemoryInfo: get(69, INT, INT),
    createArenaConfig: get(156, SIZE, INT, INT, INT),
    registerAllocator: call(144, POINTER, POINTER, POINTER),
    defaultAllocator: get(78),
    createMemoryInfo: get(68, TEXT, INT, INT, INT),
    nameOfMemory: get(71, POINTER),
    releaseMemoryInfo: release(94),
    createAllocator: get(131, POINTER, POINTER),
    releaseAllocator: release(132),
    allocate: get(75, POINTER, SIZE),
    free: call(76, POINTER, POINTER),

    createSessionOptions: get(10),
    setExecutionMode: call(13, POINTER, INT),
    disableMemoryPattern: call(17, POINTER),
    disableCpuArena: call(19, POINTER),
    setGraphLevel: call(23, POINTER, INT),
    setIntraOpThreads: call(24, POINTER, INT),
    setInterOpThreads: call(25, POINTER, INT),
    useGlobalThreads: call(120, POINTER),
    addSessionEntry: call(130, POINTER, TEXT, TEXT),
    addWeightFiles: call(279, POINTER, TEXTS, POINTER, POINTER, SIZE),
    releaseSessionOptions: release(100),
    cuda: {
      create: get(205),
      update: call(206, POINTER, TEXTS, TEXTS, SIZE),
      append: call(204, POINTER, POINTER),
      release: release(208),
    },
    tensorrt: {
      create: get(171),
      update: call(172, POINTER, TEXTS, TEXTS, SIZE),
      append: call(170, POINTER, POINTER),
      release: release(174),
    },

    createSession: getLater(7, POINTER, TEXT, POINTER),
    createSessionFromBytes: getLater(8, POINTER, POINTER, SIZE, POINTER),
    releaseSession: promisify(release(95).async) as (session: Pointer) => Promise<void>,
    /** `memories` fills in the memory info of each, as the session's own operators read or write it. */
    inputs: { ...ports(30, 36, 33), memories: call(380, POINTER, POINTER, SIZE) },
    outputs: { ...ports(31, 37, 34), memories: call(381, POINTER, POINTER, SIZE) },
    initializers: ports(32, 38, 35),
    kindOfType: get(56, POINTER),
    asOptionalType: get(250, POINTER),
    containedType: get(251, POINTER),
    asTensorType: get(55, POINTER),
    elementType: get(60, POINTER),
    hasShape: entry<boolean>(390, 'bool', POINTER),
    rank: get(61, POINTER),
    dimensions: call(62, POINTER, POINTER, SIZE),
    releaseTypeInfo: release(98),

    createRunOptions: get(39),
    addRunEntry: call(165, POINTER, TEXT, TEXT),
    terminate: call(46, POINTER),
    unsetTerminate: call(47, POINTER),
    run: call(9, POINTER, POINTER, POINTER, POINTER, SIZE, POINTER, SIZE, POINTER),
    /** For a run with one output. */
    runLater: getLater(9, POINTER, POINTER, TEXTS, POINTER, SIZE, TEXTS, SIZE),

    createBinding: get(134, POINTER),
    releaseBinding: release(135),
    bindInput: call(136, POINTER, POINTER, POINTER),
    bindOutput: call(137, POINTER, POINTER, POINTER),
    bindOutputToMemory: call(138, POINTER, POINTER, POINTER),
    runBound: call(133, POINTER, POINTER, POINTER),
    /** Gives their number, and fills in a pointer to their list, which is from the allocator that it is given. */
    boundOutputs: get(140, POINTER, POINTER, POINTER),

    createTensor: get(48, POINTER, POINTER, SIZE, INT),
    wrapTensor: get(49, POINTER, POINTER, SIZE, POINTER, SIZE, INT),
    hasValue: get(192, POINTER),
    /** Gives the rank, and fills in the element type and a pointer to the sizes. */
    shapeOf: get(414, POINTER, POINTER, POINTER),
    dataOf: get(51, POINTER),
    resizeString: get(252, POINTER, SIZE, SIZE),
    stringBytes: get(53, POINTER),
    readStrings: call(54, POINTER, POINTER, SIZE, POINTER, SIZE),
    releaseValue: release(96),
  }
}

interface NativeFunction<Result> {
  (...args: unknown[]): Result
  async(...args: unknown[]): void
}
