import { once } from 'node:events'
import { createServer, type AddressInfo } from 'node:net'

/** For a program that cannot pick its own ports and say which. Another may take them before it does. */
export async function freePorts(count: number, host: string): Promise<number[]> {
  const holders = Array.from({ length: count }, () => createServer().listen(0, host))
  await Promise.all(holders.map((holder) => once(holder, 'listening')))
  const ports = holders.map((holder) => (holder.address() as AddressInfo).port)
  await Promise.all(holders.map((holder) => once(holder.close(), 'close')))
  return ports
}
