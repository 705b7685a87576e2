export interface ListNode<T> {
  readonly value: T
  previous: ListNode<T> | undefined
  next: ListNode<T> | undefined
}

/**
 * A queue that any member can leave in constant time. A Set or Map would do, but each of its discarded tables points to
 * the next, so one with a steady turnover carries all its past members into the old generation.
 */
export class List<T> {
  first: ListNode<T> | undefined
  last: ListNode<T> | undefined
  size = 0;

  *[Symbol.iterator](): Generator<T, void> {
    for (let node = this.first; node; node = node.next) yield node.value
  }

  push(value: T): ListNode<T> {
    return this.insertBefore(undefined, value)
  }

  /** With no `next`, the value goes last. */
  insertBefore(next: ListNode<T> | undefined, value: T): ListNode<T> {
    const node = { value, previous: next ? next.previous : this.last, next }
    if (node.previous) node.previous.next = node
    else this.first = node
    if (next) next.previous = node
    else this.last = node
    this.size++
    return node
  }

  remove(node: ListNode<T>): void {
    const { previous, next } = node
    // A dead node in the old generation would otherwise keep every later one alive until a full collection.
    node.previous = node.next = undefined
    if (previous) previous.next = next
    else this.first = next
    if (next) next.previous = previous
    else this.last = previous
    this.size--
  }
}
