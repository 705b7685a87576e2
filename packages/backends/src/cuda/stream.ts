// A thread's copies to, from and within its GPU. The arena is never pinned, so the host's bytes pass through a buffer that is.
import { copyBytes, messageOf } from '@consort/tensor'
import { GpuBytes, usingGpu, type Bytes, type ThreadContext } from '@consort/workers/host'
import { cuda, type Address } from './driver.ts'

const STAGING_BYTES = 8 * 2 ** 20
/** So much crosses in one call, while the next piece is staged. */
const PIECE_BYTES = 2 ** 20

/** Bytes that lie end to end both on the GPU and in the staging buffer, and so can cross in one call. */
interface Transfer {
  readonly direction: 'upload' | 'download'
  readonly address: Address
  readonly stagedAt: number
  byteLength: number
}

let ofThread: CudaStream | undefined

export class CudaStream {
  readonly #gpu: number
  readonly #thread: ThreadContext
  readonly #handle: Address
  readonly #staging: { readonly address: Address; readonly bytes: Buffer }
  /** One byte on the GPU, for a copy that shows whether the context still works. */
  readonly #probe: Address
  #stagedBytes = 0
  /** The one that may still grow. */
  #unsent: Transfer | undefined
  /** To be copied out of the staging buffer once the stream has finished. */
  readonly #arriving: { readonly target: Uint8Array; readonly stagedAt: number }[] = []
  #isIdle = true
  #copied = { upload: 0, download: 0 }

  /** A thread belongs to one GPU for life. It is to be called within `usingGpu`, as are all the methods. */
  static of(gpu: number, thread: ThreadContext): CudaStream {
    return (ofThread ??= new CudaStream(gpu, thread))
  }

  private constructor(gpu: number, thread: ThreadContext) {
    cuda.useGpu(gpu)
    this.#gpu = gpu
    this.#thread = thread
    // The probe comes first, so that a try on a full GPU leaves no pinned memory behind.
    this.#probe = cuda.allocate(1)
    this.#staging = cuda.allocatePinned(STAGING_BYTES)
    this.#handle = cuda.createStream()
    thread.onRetire(() => usingGpu(() => this.#destroy()))
  }

  /** One of the two, or both, is on the GPU. A source on the host is read at once, and a target there is filled by `finish`. */
  copy(target: Bytes, source: Bytes): void {
    if (source.length === 0) return
    if (!(source instanceof GpuBytes)) return this.#stage('upload', target as GpuBytes, source)
    if (!(target instanceof GpuBytes)) return this.#stage('download', source, target)
    this.#send()
    this.#isIdle = false
    cuda.copy(target.address, source.address, source.length, this.#handle)
  }

  finish(): void {
    try {
      this.#send()
      if (!this.#isIdle) cuda.synchronize(this.#handle)
      for (const { target, stagedAt } of this.#arriving) {
        copyBytes(bufferOf(target), 0, this.#staging.bytes.subarray(stagedAt, stagedAt + target.length))
      }
    } finally {
      this.#arriving.length = this.#stagedBytes = 0
      this.#isIdle = true
    }
  }

  /** Tells the coordinator what has been copied, with the thread's next message. */
  report(): void {
    const { upload, download } = this.#copied
    if (upload + download > 0) this.#thread.noteCopies(this.#gpu, { uploadedBytes: upload, downloadedBytes: download })
    this.#copied = { upload: 0, download: 0 }
  }

  /** For after a failure. An error such as a bad address fails every later call, and only a new process ends that. */
  abortIfSpoiled(): Promise<never> | undefined {
    try {
      cuda.upload(this.#probe, this.#staging.address, 1, this.#handle)
      return void cuda.synchronize(this.#handle)
    } catch (error) {
      return this.#thread.abort(`an error has spoiled its CUDA context: ${messageOf(error)}`)
    }
  }

  #stage(direction: Transfer['direction'], onGpu: GpuBytes, onHost: Uint8Array): void {
    for (let at = 0, byteLength; at < onHost.length; at += byteLength) {
      if (this.#stagedBytes === STAGING_BYTES) this.finish()
      const stagedAt = this.#stagedBytes
      byteLength = Math.min(onHost.length - at, STAGING_BYTES - stagedAt, PIECE_BYTES)
      const piece = onHost.subarray(at, at + byteLength)
      if (direction === 'upload') copyBytes(this.#staging.bytes, stagedAt, piece)
      else this.#arriving.push({ target: piece, stagedAt })
      this.#stagedBytes += byteLength
      this.#add({ direction, address: onGpu.address + at, stagedAt, byteLength })
    }
  }

  #add(next: Transfer): void {
    const last = this.#unsent
    if (last?.direction === next.direction && last.address + last.byteLength === next.address) {
      last.byteLength += next.byteLength
    } else {
      this.#send()
      this.#unsent = next
    }
    if (this.#unsent!.byteLength >= PIECE_BYTES) this.#send()
  }

  #send(): void {
    if (!this.#unsent) return
    const { direction, address, stagedAt, byteLength } = this.#unsent
    const staged = this.#staging.address + stagedAt
    this.#unsent = undefined
    this.#isIdle = false
    if (direction === 'upload') cuda.upload(address, staged, byteLength, this.#handle)
    else cuda.download(staged, address, byteLength, this.#handle)
    this.#copied[direction] += byteLength
  }

  #destroy(): void {
    cuda.destroyStream(this.#handle)
    cuda.free(this.#probe)
    cuda.freePinned(this.#staging.address)
  }
}

function bufferOf(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
}
