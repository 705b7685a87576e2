import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Tensor } from '@consort/tensor'
import { encodeNpy } from '../inputs/npy.ts'
import type { Warn } from '../inputs/elements.ts'

/** As NAME.npy, or NAME.ITEM.npy in a stream. Names come from the server, so they are escaped to stay in `folder`. */
export async function saveOutputs(
  folder: string,
  outputs: Readonly<Record<string, Tensor>>,
  item: number | undefined,
  warn: Warn,
): Promise<void> {
  const suffix = item === undefined ? '.npy' : `.${String(item).padStart(6, '0')}.npy`
  for (const [name, tensor] of Object.entries(outputs)) {
    if (tensor.datatype === 'BYTES' && tensor.data.some((element) => element.at(-1) === 0)) {
      warn(`output '${name}' has a string that ends in a zero byte, which NumPy drops; --json keeps it`)
    }
    await writeFile(join(folder, encodeURIComponent(name) + suffix), encodeNpy(tensor))
  }
}
