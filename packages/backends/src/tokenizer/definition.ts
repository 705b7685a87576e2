import { readFile } from 'node:fs/promises'
import { decodeText } from '@consort/protocol'
import { defineBuiltIn } from '../builtin/definition.ts'
import { defineTokenizer } from './settings.ts'
import { notATokenizer } from './tokenizer-file.ts'

export const TOKENIZER = defineBuiltIn({
  name: 'tokenizer',
  folder: 'tokenizer',
  // This file lies beside many a model that is no tokenizer, so it does not choose the backend.
  files: ['tokenizer.json'],
  runsOn: 'own thread',
  splitAdvice:
    '. A tokenizer pads each piece to its own longest text: put it in a nested ensemble with the steps that read its ' +
    "tokens, and give that ensemble the rows or the 'for_each'",
  define: defineTokenizer,
  async inspect({ path }) {
    try {
      const { model } = JSON.parse(decodeText(await readFile(path))) as { model?: unknown }
      if (!model) throw new Error(`it has no 'model'`)
      return {}
    } catch (error) {
      return { problems: [notATokenizer(path, error)] }
    }
  },
})
