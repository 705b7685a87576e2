// The entry of a codec thread.
import { workerData } from 'node:worker_threads'
import { Allocator, arenaMemory, toFailure, type ArenaMemory, type Failure } from '@consort/tensor'
import { move, transferableSymbol, valueSymbol } from 'piscina'
import { tasksWith, type Tasks } from './tasks.ts'
import { pack, unpack } from './transfer.ts'

export type ThreadData = Pick<ArenaMemory, 'buffer' | 'start' | 'capacityBytes'>

export interface TaskMessage {
  readonly name: keyof Tasks
  readonly args: unknown
  /** Its id in the arena's page tables. */
  readonly owner: number
}

export interface TaskResult {
  readonly value?: unknown
  readonly failure?: Failure
}

const { buffer, start, capacityBytes } = workerData as ThreadData
const memory = arenaMemory(capacityBytes, buffer, start)

export default function runTask({ name, args, owner }: TaskMessage): unknown {
  try {
    const task = tasksWith(new Allocator(memory, owner))[name] as (...args: unknown[]) => unknown
    const moved: ArrayBuffer[] = []
    const result: TaskResult = { value: pack(task(...unpack<unknown[]>(args, buffer)), moved) }
    return move({ [transferableSymbol]: moved, [valueSymbol]: result } as never)
  } catch (error) {
    return { failure: toFailure(error) } satisfies TaskResult
  }
}
