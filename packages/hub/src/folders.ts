// The folders of one model, while they are written where no server sees them.
import { constants } from 'node:fs'
import { copyFile, mkdir, mkdtemp, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { flatten, type Lines } from './config-text.ts'
import type { Context } from './context.ts'

export interface Identity {
  readonly name: string
  /** The other names by which OpenAI's routes know it. */
  readonly aliases: readonly string[]
  /** Where it is from, for a comment. */
  readonly origin: string
}

/** The folders use what Triton lacks, of which `consort check` would warn. */
const ALLOW_TRITON = '# consort: allow triton'

export class ModelFolders {
  readonly identity: Identity
  readonly context: Context
  /** A repository that has only this model. */
  readonly repository: string
  /** The folders that have a config, each after those that it uses. */
  readonly names: string[] = []
  readonly #scratch: string

  constructor(scratch: string, identity: Identity, context: Context) {
    this.#scratch = scratch
    this.repository = join(scratch, 'models')
    this.identity = identity
    this.context = context
  }

  /** A step's name, or with no `part` the model's own. */
  nameOf(part?: string): string {
    return part ? `${this.identity.name}_${part}` : this.identity.name
  }

  /** Makes the folder that the file is to be in. */
  async pathOf(part: string | undefined, file: string): Promise<string> {
    this.context.signal.throwIfAborted()
    const path = join(this.repository, this.nameOf(part), file)
    await mkdir(dirname(path), { recursive: true })
    return path
  }

  async write(part: string | undefined, file: string, content: string | Uint8Array): Promise<void> {
    await writeFile(await this.pathOf(part, file), content)
  }

  /** The copy shares the original's blocks where the file system can do that. */
  async copy(part: string, file: string, original: string): Promise<void> {
    await copyFile(original, await this.pathOf(part, file), constants.COPYFILE_FICLONE)
  }

  /** Gives the folder's name. */
  async writeConfig(part: string | undefined, comment: string, ...lines: Lines[]): Promise<string> {
    const origin = !part && `# Written by \`consort add\` from ${this.identity.origin.replace(/\s+/g, ' ')}.`
    await this.write(part, 'config.pbtxt', `${flatten([`# ${comment}`, origin, ALLOW_TRITON, lines]).join('\n')}\n`)
    this.names.push(this.nameOf(part))
    return this.nameOf(part)
  }

  /** It is deleted with the rest of what is not published. */
  temporaryFolder(): Promise<string> {
    return mkdtemp(join(this.#scratch, 'work-'))
  }
}
