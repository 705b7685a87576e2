// A closed runtime's arena waits for a collection that nothing hurries. Once a few of them add up to more than the
// machine's memory, Linux refuses to fork, and no Python process can start. So the next runtime takes the last one over.
import { Arena, invalidArgument, messageOf, PAGE_BYTES } from '@consort/tensor'

let spare: WeakRef<Arena> | undefined

export function reserveArena(byteLength: number): Arena {
  const used = spare?.deref()
  if (used?.capacityBytes === byteLength - (byteLength % PAGE_BYTES)) {
    spare = undefined
    return used
  }
  try {
    return new Arena(byteLength)
  } catch (error) {
    throw invalidArgument(
      `cannot reserve a memory budget of ${byteLength} bytes (--memory-budget): ${messageOf(error)}`,
    )
  }
}

export function returnArena(arena: Arena): void {
  if (arena.countBlocks() === 0) spare = new WeakRef(arena)
}
