// Which slot a request gets. A slot is one of llama.cpp's sequences, and keeps its tokens when its request ends.

export interface SlotView {
  readonly id: number
  /** Those whose keys and values it holds. */
  readonly tokens: readonly number[]
  /** Undefined while it is free. */
  readonly job: object | undefined
  /** The step at which its last request ended, or 0. */
  readonly usedAt: number
}

/** How much of a prompt the slot has already. The last token never counts, since its logits are needed. */
export function sharedLength({ tokens }: SlotView, prompt: readonly number[]): number {
  const most = Math.min(tokens.length, prompt.length - 1)
  let length = 0
  while (length < most && tokens[length] === prompt[length]) length++
  return length
}

/**
 * The free slot that has most of the prompt, unless that would wipe out another conversation for little gain, or for
 * a prefix of `minCopied` tokens or more, which can be copied to any slot. Otherwise the one that was used longest ago,
 * among those nearest to a busy slot, since neighbours are decoded in one pass. Undefined if all are busy.
 */
export function chooseSlot<Slot extends SlotView>(
  slots: readonly Slot[],
  prompt: readonly number[],
  minCopied: number,
): Slot | undefined {
  const busy = slots.filter(({ job }) => job)
  const free = slots
    .filter(({ job }) => !job)
    .map((slot) => {
      const shared = sharedLength(slot, prompt)
      const isWorthIt = 2 * shared >= slot.tokens.length || (2 * shared >= prompt.length && shared < minCopied)
      const distance = Math.min(slots.length, ...busy.map(({ id }) => Math.abs(id - slot.id)))
      return { slot, reused: isWorthIt ? shared : 0, distance }
    })
  return free.sort((a, b) => b.reused - a.reused || a.distance - b.distance || a.slot.usedAt - b.slot.usedAt)[0]?.slot
}
