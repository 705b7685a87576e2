export interface ListNode<T> {
  readonly value: T
  previous: ListNode<T> | undefined
  next: ListNode<T> | undefined
}

/** A queue that any member can leave in constant time. A Set slows down when it is emptied from the front. */
export class List<T> {
  first: ListNode<T> | undefined
  size = 0
  #last: ListNode<T> | undefined

  push(value: T): ListNode<T> {
    return this.insertBefore(undefined, value)
  }

  /** With no `next`, the value goes last. */
  insertBefore(next: ListNode<T> | undefined, value: T): ListNode<T> {
    const node = { value, previous: next ? next.previous : this.#last, next }
    if (node.previous) node.previous.next = node
    else this.first = node
    if (next) next.previous = node
    else this.#last = node
    this.size++
    return node
  }

  remove({ previous, next }: ListNode<T>): void {
    if (previous) previous.next = next
    else this.first = next
    if (next) next.previous = previous
    else this.#last = previous
    this.size--
  }
}
