// Repository agents. Only `checksum` is here, which holds a model's files to their digests before it loads.
import type { ConfigMessage } from '../message.ts'
import type { Report } from '../report.ts'
import type { Path } from '../text/places.ts'
import { staysInside } from './paths.ts'

export interface Checksum {
  /** Relative to the model's folder, and inside it. */
  readonly file: string
  readonly md5: string
  /** Where the config names it. */
  readonly path: Path
}

/** What is wrong goes to `report`. */
export function checksumsOf(message: ConfigMessage, report?: Report): Checksum[] {
  return (message.model_repository_agents?.agents ?? []).flatMap(({ name, parameters }, index) => {
    const path = ['model_repository_agents', 'agents', index]
    const refuse = (text: string, fix: string): [] => (report?.error(path, text, { fix }), [])
    if (name !== 'checksum') {
      const text = `the repository agent '${name}' is not supported, and ignoring it could change the model's answers`
      return refuse(text, "do its work before the server starts, and remove it; only 'checksum' is built in")
    }
    return Object.entries(parameters).flatMap(([key, digest]) => {
      const file = /^md5:(.+)$/is.exec(key)?.[1]
      if (!file) return refuse(`the checksum's key '${key}' is not MD5:FILE`, 'write it as in MD5:1/model.onnx')
      if (!staysInside(file))
        return refuse(`the checksum's file '${file}' must be inside the model's folder`, 'move it there')
      if (/^[\da-f]{32}$/i.test(digest)) return { file, md5: digest.toLowerCase(), path }
      return refuse(`the checksum of '${file}' is not 32 hexadecimal digits`, `give what \`md5sum ${file}\` prints`)
    })
  })
}
