// NVIDIA's driver. All of Node's calls to it are here, and only hosts and the query for devices make them.
import { ConsortError } from '@consort/tensor'
import koffi from 'koffi'

/** On a GPU, in pinned memory, or of a context or a stream. Each fits a double. */
export type Address = number

const [OUT_OF_MEMORY, STUB_LIBRARY, NO_DEVICE] = [2, 34, 100]
const [STREAM_NON_BLOCKING, LAZY_PEER_ACCESS] = [1, 1]
export const IPC_HANDLE_BYTES = 64

const [INT, SIZE, ADDRESS, OUT] = ['int', 'size_t', 'uint64', 'void *']
const IPC_HANDLE = koffi.struct({ bytes: koffi.array('uint8', IPC_HANDLE_BYTES) })

let library: ReturnType<typeof koffi.load> | undefined

/** Gives its status. It is looked up at its first call. */
function unchecked(name: string, ...types: (string | typeof IPC_HANDLE)[]): (...args: unknown[]) => number {
  let call: ((...args: unknown[]) => number) | undefined
  return (...args) => (call ??= (library ??= koffi.load('libcuda.so.1')).func(name, INT, types))(...args)
}

function checked(name: string, ...types: (string | typeof IPC_HANDLE)[]): (...args: unknown[]) => void {
  const call = unchecked(name, ...types)
  return (...args) => check(call(...args))
}

/** For one whose first parameter receives an address, a size or a positive `int`. */
function getter(name: string, ...types: (string | typeof IPC_HANDLE)[]): (...args: unknown[]) => number {
  const call = checked(name, OUT, ...types)
  return (...args) => received((out) => call(out, ...args))
}

function received(call: (out: BigUint64Array) => void): number {
  const out = new BigUint64Array(1)
  call(out)
  return Number(out[0])
}

function check(status: number): void {
  if (status === 0) return
  const pointer = received((out) => getErrorName(status, out))
  const name = pointer ? (koffi.decode(BigInt(pointer), 'char', -1) as string) : 'unknown error'
  throw new ConsortError(status === OUT_OF_MEMORY ? 'UNAVAILABLE' : 'INTERNAL', `${name}, code ${status}`)
}

const getErrorName = unchecked('cuGetErrorName', INT, OUT)
const init = unchecked('cuInit', INT)
const deviceOf = getter('cuDeviceGet', INT)
const getUuid = checked('cuDeviceGetUuid', OUT, INT)
const retainContext = getter('cuDevicePrimaryCtxRetain', INT)
const setContext = checked('cuCtxSetCurrent', ADDRESS)
const getMemoryInfo = getter('cuMemGetInfo_v2', OUT)
const allocatePinned = getter('cuMemHostAlloc', SIZE, INT)
const createStream = getter('cuStreamCreate', INT)
const getIpcHandle = checked('cuIpcGetMemHandle', OUT, ADDRESS)
const openIpcHandle = getter('cuIpcOpenMemHandle_v2', IPC_HANDLE, INT)
const getAddressRange = getter('cuMemGetAddressRange_v2', OUT, ADDRESS)

type Copy = (target: Address, source: Address, byteLength: number, stream: Address) => void
const copier = (name: string): Copy => checked(name, ADDRESS, ADDRESS, SIZE, ADDRESS)

export const cuda = {
  /** False if the machine has no GPU. */
  start(): boolean {
    const status = init(0)
    if (status === NO_DEVICE || status === STUB_LIBRARY) return false
    check(status)
    return true
  },
  version: getter('cuDriverGetVersion') as () => number,
  deviceCount: getter('cuDeviceGetCount') as () => number,
  /** For a MIG instance this gives its GPU's UUID, which is the one that nvidia-smi has figures for, and `_v2` does not. */
  uuidOf(gpu: number): Buffer {
    const uuid = Buffer.alloc(16)
    getUuid(uuid, deviceOf(gpu))
    return uuid
  },
  /** Gives this thread the GPU's primary context, which ONNX Runtime uses too. All the calls below need it. */
  useGpu(gpu: number): void {
    check(init(0))
    setContext(retainContext(deviceOf(gpu)))
  },

  freeBytes: (): number => getMemoryInfo(new BigUint64Array(1)),
  allocate: getter('cuMemAlloc_v2', SIZE) as (byteLength: number) => Address,
  free: checked('cuMemFree_v2', ADDRESS) as (address: Address) => void,
  allocatePinned(byteLength: number): { address: Address; bytes: Buffer } {
    const address = allocatePinned(byteLength, 0)
    return { address, bytes: Buffer.from(koffi.view(BigInt(address), byteLength)) }
  },
  freePinned: checked('cuMemFreeHost', ADDRESS) as (address: Address) => void,

  /** It does not wait for the default stream, so its copies overlap every session's work. */
  createStream: (): Address => createStream(STREAM_NON_BLOCKING),
  destroyStream: checked('cuStreamDestroy_v2', ADDRESS) as (stream: Address) => void,
  synchronize: checked('cuStreamSynchronize', ADDRESS) as (stream: Address) => void,
  upload: copier('cuMemcpyHtoDAsync_v2'),
  download: copier('cuMemcpyDtoHAsync_v2'),
  copy: copier('cuMemcpyDtoDAsync_v2'),

  exportMemory(address: Address): Buffer {
    const handle = Buffer.alloc(IPC_HANDLE_BYTES)
    getIpcHandle(handle, address)
    return handle
  },
  /** Gives where another process's allocation starts here, and how much of it there is from there on. */
  importMemory(handle: Uint8Array): { address: Address; byteLength: number } {
    const address = openIpcHandle({ bytes: handle }, LAZY_PEER_ACCESS)
    const size = new BigUint64Array(1)
    const base = getAddressRange(size, address)
    return { address, byteLength: base + Number(size[0]) - address }
  },
  closeImport: checked('cuIpcCloseMemHandle', ADDRESS) as (address: Address) => void,
}
