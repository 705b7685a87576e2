// Models that give logits for a text or a pair of texts.
import type { ModelFolders } from '../folders.ts'
import { labelsOf, LABEL_OUTPUTS, writeLabels } from '../labels.ts'
import { writeEncoder, writeEnsembles, type Transformer } from './encoder.ts'

export async function writeReranker(folders: ModelFolders, transformer: Transformer): Promise<void> {
  const { steps, inputs } = await writeEncoder(folders, transformer, {
    task: 'text-classification',
    width: 1,
    texts: { text: 'query', text_pair: 'document' },
    output: 'score',
    countsTokens: true,
  })
  await writeEnsembles(folders, {
    comment: 'A cross-encoder: how well each document answers its query, as a logit.',
    inputs,
    outputs: ['score', 'num_input_tokens'],
    steps,
    route: 'rerank',
  })
}

export async function writeTextClassifier(folders: ModelFolders, transformer: Transformer): Promise<void> {
  const { steps, inputs } = await writeEncoder(folders, transformer, {
    task: 'text-classification',
    width: labelsOf(transformer.config).length,
    texts: { text: 'text', text_pair: 'text_pair' },
    isPairOptional: true,
    output: 'logits',
  })
  await writeEnsembles(folders, {
    comment: 'A classifier: the likeliest labels for each text, or pair of texts, and their scores.',
    inputs,
    outputs: LABEL_OUTPUTS,
    steps: [steps, await writeLabels(folders, transformer.config)],
  })
}
