import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { stat } from 'node:fs/promises'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { LoadProblem } from '@consort/backends'
import { checksumsOf } from '@consort/config'
import type { SoundModel } from './source.ts'

/** The `checksum` repository agent. Throws at the first file that is not what the config says. */
export async function verifyChecksums({ draft, folder }: SoundModel, signal?: AbortSignal): Promise<void> {
  for (const { file, md5, path } of checksumsOf(draft.source.message)) {
    const location = join(folder.directory, file)
    if (!(await stat(location).catch(() => undefined))?.isFile()) {
      throw new LoadProblem(`the config has a checksum for ${location}, which is no file`, path)
    }
    const hash = createHash('md5')
    await pipeline(createReadStream(location), hash, { signal })
    const actual = hash.digest('hex')
    if (actual === md5) continue
    const fix = 'copy the file again, or update the checksum if the file was meant to change'
    throw new LoadProblem(
      `Mismatched MD5 hash for file ${file}: the config says ${md5}, and it is ${actual}`,
      path,
      fix,
    )
  }
}
