// What `search` looks through: the paragraphs of this project's manual, each with its embedding.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

export interface Passage {
  /** The page and its heading. */
  readonly source: string
  readonly text: string
}

/** Shorter paragraphs only introduce a table or some code. */
const LEAST_WORDS = 12

export function readPassages(folder: string): Passage[] {
  const pages = readdirSync(folder).filter((name) => name.endsWith('.md'))
  return pages.sort().flatMap((page) => passagesOf(page, readFileSync(join(folder, page), 'utf8')))
}

/** The paragraphs and list items of some Markdown, each on one line and without the addresses of its links. */
export function passagesOf(page: string, markdown: string): Passage[] {
  const prose = markdown.replace(/^```.*?^```/gms, '').replace(/\[([^\]]+)\]\([^)]*\)/g, '$1')
  const passages: Passage[] = []
  let source = page
  for (const block of prose.split(/\n\s*\n|\n(?=- )/)) {
    const text = block.trim().replace(/^- /, '').replace(/\s+/g, ' ')
    if (text.startsWith('#')) source = `${page}: ${text.replace(/^#+ /, '')}`
    else if (!text.startsWith('|') && text.split(' ').length >= LEAST_WORDS) passages.push({ source, text })
  }
  return passages
}

/** The content of passage_index's `passages.json`. The vectors come from `text_embedding`, as a query's does. */
export async function indexPassages(passages: readonly Passage[], modelRepository: string): Promise<string> {
  // Loaded late, because most runs index nothing.
  const { Consort } = await import('consort')
  const consort = await Consort.open({ modelRepository, modelControlMode: 'explicit', loadModels: ['text_embedding'] })
  try {
    const entries = passages.map(async (passage) => {
      const { outputs } = await consort.infer('text_embedding', { text: { shape: [1, 1], data: [passage.text] } })
      return { ...passage, embedding: [...outputs.embedding!.data] }
    })
    return JSON.stringify(await Promise.all(entries))
  } finally {
    await consort.close()
  }
}
