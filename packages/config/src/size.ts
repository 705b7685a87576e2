import { invalidArgument } from '@consort/tensor'

/** A config is parsed on the thread that schedules every request. */
export const MOST_CONFIG_BYTES = 4 * 2 ** 20

/** For a config that is yet to be read or parsed. Throws INVALID_ARG. */
export function checkConfigSize(byteLength: number): void {
  if (byteLength <= MOST_CONFIG_BYTES) return
  throw invalidArgument(`the config has ${byteLength} bytes, and one may have ${MOST_CONFIG_BYTES}`)
}
