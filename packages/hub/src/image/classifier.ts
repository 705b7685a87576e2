// A model that gives labels for an image file.
import { block, parameters, step, tensor } from '../config-text.ts'
import type { Json, ModelFiles } from '../files.ts'
import type { ModelFolders } from '../folders.ts'
import { labelsOf, writeLabels } from '../labels.ts'
import { writeNetwork } from '../network.ts'
import { TUNING } from '../tuning.ts'
import { imageParameters } from './processor.ts'

const PROCESSOR = 'preprocessor_config.json'

export async function writeImageClassifier(folders: ModelFolders, files: ModelFiles, config: Json): Promise<void> {
  if (!files.has(PROCESSOR)) throw new Error(`it has no ${PROCESSOR}`)
  if ((config.num_channels ?? 3) !== 3) throw new Error('it does not take images of three channels')
  const image = imageParameters(await files.json(PROCESSOR), String(config.model_type))
  const [shape, count] = [[3, image.height, image.width], labelsOf(config).length]
  await writeNetwork(folders, files, {
    inputs: [{ names: ['pixel_values'], types: ['FP32'], shape: [-1, ...shape] }],
    output: { names: ['logits'], types: ['FP32'], shape: [-1, count] },
    job: { task: 'image-classification', image_shape: shape },
  })

  const decoder = await folders.writeConfig(
    'image',
    `An image file to pixels, as the model's ${PROCESSOR} has it.`,
    'backend: "image"',
    parameters({ ...image }),
  )
  const model = await folders.writeConfig(
    'model',
    'The network: a logit for each label.',
    'backend: "onnxruntime"',
    `max_batch_size: ${TUNING.image.maxBatchSize}`,
    tensor('input', 'pixel_values', 'FP32', shape),
    tensor('output', 'logits', 'FP32', [count]),
    `instance_group { count: ${TUNING.image.instances} }`,
    'dynamic_batching { }',
  )
  const steps = [
    step(decoder, { file: 'image' }, { pixels: 'pixels' }),
    step(model, { pixel_values: 'pixels' }, { logits: 'logits' }),
    await writeLabels(folders, config),
  ]
  const comment = 'A classifier: the likeliest labels for each JPEG, PNG or WebP file, and their scores.'
  await folders.writeConfig(undefined, comment, block('ensemble', steps))
}
