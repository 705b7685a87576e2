// The system calls that Node does not have. A wrong pointer is a crash, so all that this package passes to C is here.
import { randomUUID } from 'node:crypto'
import { openSync, unlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { getSystemErrorName, promisify } from 'node:util'
import type Koffi from 'koffi'

const IS_LINUX = process.platform === 'linux'
const [PROT_READ_WRITE, MAP_SHARED, MAP_PRIVATE, MAP_FIXED] = [3, 1, 2, 0x10]
const MAP_UNRESERVED_ANONYMOUS = IS_LINUX ? 0x4020 : 0x1040
const [MADV_REMOVE, MADV_DONTDUMP, MFD_CLOEXEC] = [9, 16, 1]
const [AF_UNIX, SOCK_STREAM, SCM_RIGHTS, POLLOUT] = [1, 1, 1, 4]
const [SOL_SOCKET, SOCK_CLOEXEC, MSG_CMSG_CLOEXEC] = IS_LINUX ? [1, 0x80000, 0x40000000] : [0xffff, 0, 0]
/** A control message starts with its length, its level and its type. Only Linux gives the length eight bytes. */
const CONTROL_HEADER_WORDS = IS_LINUX ? 4 : 3

let library: typeof Koffi | undefined
/** It is loaded late, so that a command which starts no server needs no native code. */
const koffi = (): typeof Koffi => (library ??= createRequire(import.meta.url)('koffi') as typeof Koffi)

const mmap = libcFunction('intptr_t mmap(uintptr_t, size_t, int, int, int, long)')
const madvise = libcFunction('int madvise(uintptr_t, size_t, int)')
const socketpair = libcFunction('int socketpair(int, int, int, int *)')
const sendmsg = libcFunction('long sendmsg(int, void *, int)')
const recvmsg = libcFunction('long recvmsg(int, void *, int)')
const poll = libcFunction('int poll(void *, unsigned long, int)')
const memfdCreate = libcFunction('int memfd_create(const char *, int)')

export const systemPageBytes = libcFunction<number>('int getpagesize()')

/** It is looked up at its first call, since koffi cannot be configured once it has loaded a library. */
export function libcFunction<Result = unknown>(prototype: string): (...args: unknown[]) => Result {
  let call: ((...args: unknown[]) => Result) | undefined
  return (...args) => (call ??= koffi().load(null).func(prototype))(...args)
}

/** For each thread of a host, before anything else. Native code runs on koffi's stacks, and expects a thread's usual size. */
export function enlargeNativeStacks(): void {
  koffi().config({ sync_stack_size: 8 * 2 ** 20, async_stack_size: 8 * 2 ** 20, max_async_calls: 4096 })
}

export function addressOf(bytes: ArrayBufferView): bigint {
  return koffi().address(bytes)
}

function checked(name: string, result: unknown): number {
  if (result === -1) throw new Error(`${name} failed with ${getSystemErrorName(-koffi().errno())}`)
  return result as number
}

/** A file with no name, so that nothing is left however the server ends. On Linux it is in memory. */
export function createAnonymousFile(): number {
  if (IS_LINUX) return checked('memfd_create', memfdCreate('consort', MFD_CLOEXEC))
  const path = join(tmpdir(), `consort-${randomUUID()}`)
  const fd = openSync(path, 'wx+', 0o600)
  unlinkSync(path)
  return fd
}

/** Puts a file in the place of the memory at `address`. A core dump leaves it out, since that would fill every page. */
export function mapFile(address: bigint, byteLength: number, fd: number): void {
  checked('mmap', mmap(address, byteLength, PROT_READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0))
  if (IS_LINUX) madvise(address, byteLength, MADV_DONTDUMP)
}

export function mapZeros(address: bigint, byteLength: number): void {
  checked('mmap', mmap(address, byteLength, PROT_READ_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_UNRESERVED_ANONYMOUS, -1, 0))
}

/** Gives the memory of whole pages of a mapped file back to the system, where that can be done. They then read as zeros. */
export function removePages(address: bigint, byteLength: number): void {
  if (IS_LINUX) madvise(address, byteLength, MADV_REMOVE)
}

export function socketPair(): [number, number] {
  const fds = new Int32Array(2)
  checked('socketpair', socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds))
  return [fds[0]!, fds[1]!]
}

/** Gives the process at the other end of `socket` a copy of `fd`. */
export function sendDescriptor(socket: number, fd: number): void {
  const { header, control } = descriptorMessage()
  control.set([SOL_SOCKET, SCM_RIGHTS, fd], CONTROL_HEADER_WORDS - 2)
  control[0] = control.byteLength
  checked('sendmsg', sendmsg(socket, header, 0))
}

export function receiveDescriptor(socket: number): number {
  const { header, control } = descriptorMessage()
  checked('recvmsg', recvmsg(socket, header, MSG_CMSG_CLOEXEC))
  if (control[CONTROL_HEADER_WORDS - 1] !== SCM_RIGHTS) throw new Error('a socket did not arrive: too many open files')
  return control[CONTROL_HEADER_WORDS]!
}

/** A `msghdr` with one byte of data and room for one descriptor, in one buffer with all that it points to. */
function descriptorMessage(): { header: BigUint64Array; control: Int32Array } {
  const [VECTOR, DATA, CONTROL] = [56n, 72n, 80n]
  const header = new BigUint64Array(new ArrayBuffer(128))
  const control = new Int32Array(header.buffer, Number(CONTROL), CONTROL_HEADER_WORDS + 1)
  const base = addressOf(header)
  header.set([0n, 0n, base + VECTOR, 1n, base + CONTROL, BigInt(control.byteLength), 0n, base + DATA, 1n])
  return { header, control }
}

let usleep: ReturnType<ReturnType<typeof Koffi.load>['func']> | undefined

export function sleepOnThread(us: number, onWake: () => void): void {
  ;(usleep ??= koffi().load(null).func('int usleep(unsigned int)')).async(Math.ceil(us), onWake)
}

export function waitUntilWritable(fd: number): void {
  poll(Int32Array.of(fd, POLLOUT), 1, -1)
}

/** Gives back what the C heap has kept of freed memory. It works on one of libuv's threads, and only with glibc. */
export async function trimHeap(): Promise<void> {
  try {
    await promisify(koffi().load(null).func('int malloc_trim(size_t)').async)(0)
  } catch {
    // Other C libraries have no such call.
  }
}
