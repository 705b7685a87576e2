/*
 * The arena is one stretch of shared memory, cut into pages. Its tables lie after them, so every process shares those too:
 *
 *   data    │ a  b  c  · │ d d d d d d d d d d d d · │            │ e  · · · · │
 *   owners  │     2      │      1      │      1      │     0      │     3      │   who claimed the page; 0 is free
 *   counts  │     3      │      1      │      0      │     0      │  1 + OPEN  │   live blocks that start in it
 *   ages    │   RECENT   │   RECENT    │   RECENT    │    IDLE    │   RECENT   │   0 once it takes up no memory
 *
 * A large block (d) is a run of whole pages. Small blocks (a, b, c, e) are packed into a page that their thread keeps
 * OPEN until it is full. There is no lock, so no thread waits and none can die holding one: a page is claimed by a
 * compare-and-swap on `owners`, and freed by whichever thread takes its count to zero.
 *
 * A GPU's arena has the same tables in shared memory, and its data on the GPU.
 */

export const PAGE_BYTES = 16 * 1024
export const SMALL_BLOCK_BYTES = PAGE_BYTES / 4
export const OPEN = 1 << 30
export const ALIGNMENT_BYTES = 64
/** CUDA's own allocations have it, so kernels may count on it. */
export const GPU_ALIGNMENT_BYTES = 256

export const [IDLE, RECENT] = [1, 2]
/** The words of `status`: where the highest page that was ever claimed ends, and a count that is odd during a sweep. */
export const [TOP, SWEEPS] = [0, 1]

/** What a thread needs in order to use the arena. */
export interface ArenaMemory {
  readonly buffer: SharedArrayBuffer
  /** Where the first page starts in `buffer`. */
  readonly start: number
  readonly capacityBytes: number
  readonly alignmentBytes: number
  /** For messages: what limits its size, with the flag. */
  readonly budgetName: string
  readonly status: Int32Array
  readonly counts: Int32Array
  readonly owners: Uint16Array
  readonly ages: Uint8Array
}

/** The size of an arena that holds up to `budgetBytes` of tensors, with its tables. */
export function arenaBytes(budgetBytes: number): number {
  return pageOf(budgetBytes) * PAGE_BYTES + tableBytes(budgetBytes)
}

export function tableBytes(budgetBytes: number): number {
  return pageOf(budgetBytes) * 8 + 8
}

/** Untouched pages cost nothing, so the arena can be as large as the budget from the start. */
export function arenaMemory(
  budgetBytes: number,
  buffer = new SharedArrayBuffer(arenaBytes(budgetBytes)),
  start = 0,
): ArenaMemory {
  const capacityBytes = pageOf(budgetBytes) * PAGE_BYTES
  const budgetName = `the memory budget of ${capacityBytes} bytes (--memory-budget)`
  return { ...tablesAt(buffer, start + capacityBytes, budgetBytes), start, alignmentBytes: ALIGNMENT_BYTES, budgetName }
}

/** Only its tables are in `buffer`. */
export function gpuArenaMemory(gpu: number, budgetBytes: number, buffer: SharedArrayBuffer, at: number): ArenaMemory {
  const tables = tablesAt(buffer, at, budgetBytes)
  const budgetName = `the memory budget of GPU ${gpu}, of ${tables.capacityBytes} bytes (--gpu-memory-budget)`
  return { ...tables, start: 0, alignmentBytes: GPU_ALIGNMENT_BYTES, budgetName }
}

/** A larger tensor passes through host memory. It could fail on every try, since others may hold three quarters. */
export function fitsGpuArena(byteLength: number, capacityBytes: number): boolean {
  return byteLength <= capacityBytes / 4
}

function tablesAt(buffer: SharedArrayBuffer, tables: number, budgetBytes: number) {
  const pages = pageOf(budgetBytes)
  return {
    buffer,
    capacityBytes: pages * PAGE_BYTES,
    status: new Int32Array(buffer, tables, 2),
    counts: new Int32Array(buffer, tables + 8, pages),
    owners: new Uint16Array(buffer, tables + 8 + 4 * pages, pages),
    ages: new Uint8Array(buffer, tables + 8 + 6 * pages, pages),
  }
}

export function pageOf(offset: number): number {
  return Math.floor(offset / PAGE_BYTES)
}

export function pagesFor(byteLength: number): number {
  return Math.ceil(byteLength / PAGE_BYTES)
}

/** Claims the lowest run of `length` free pages, which keeps resident memory small. Gives its first page, or -1. */
export function claimPages(owners: Uint16Array, length: number, owner: number): number {
  let start = owners.indexOf(0)
  while (start !== -1 && start + length <= owners.length) {
    let end = start
    while (end < start + length && owners[end] === 0) end++
    if (end === start + length) {
      end = start
      while (end < start + length && Atomics.compareExchange(owners, end, 0, owner) === 0) end++
      if (end === start + length) return start
      freePages(owners, start, end - start)
    }
    start = owners.indexOf(0, end + 1)
  }
  return -1
}

export function freePages(owners: Uint16Array, start: number, length: number): void {
  // Last page first, so that a thread searching upwards never finds half of the run.
  for (let page = start + length - 1; page >= start; page--) Atomics.store(owners, page, 0)
}
