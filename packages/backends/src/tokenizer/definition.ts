import { readFile } from 'node:fs/promises'
import { decodeText } from '@consort/protocol'
import { defineBuiltIn } from '../builtin/definition.ts'
import { defineTokenizer } from './settings.ts'
import { readTokenizerConfig } from './tokenizer-config.ts'
import { notATokenizer } from './tokenizer-file.ts'

export const TOKENIZER = defineBuiltIn({
  name: 'tokenizer',
  folder: 'tokenizer',
  // This file lies beside many a model that is no tokenizer, so it does not choose the backend.
  files: ['tokenizer.json'],
  runsOn: 'own thread',
  padsRows: true,
  splitAdvice: ". A tokenizer that does not batch gets each slice alone: give it a 'max_batch_size' above 0",
  define: defineTokenizer,
  async prepare(model, { kind }) {
    return { source: { defaults: kind === 'encode' ? await readTokenizerConfig(model) : {} } }
  },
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
