/**
 * For entries that come and go with every request. A Map's outgrown table points to its successor, so once one is in V8's
 * old space, every later entry survives the minor collections, which then take three times as long.
 */
export class IdMap<Value> {
  readonly #values: Record<number, Value> = {}
  readonly get = (id: number): Value | undefined => this.#values[id]
  readonly set = (id: number, value: Value): void => void (this.#values[id] = value)
  readonly delete = (id: number): boolean => Reflect.deleteProperty(this.#values, id)
  readonly values = (): Value[] => Object.values(this.#values)
}
