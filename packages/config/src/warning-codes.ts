/** Users name these to silence a warning, so a code never changes its meaning. docs/check.md explains each. */
export const WARNING_CODES = [
  'batch-cannot-fill',
  'unbounded-stream',
  'stream-overflows-queue',
  'no-batcher',
  'no-effect',
  'no-cache',
  'no-tensors',
  'unused',
  'placeholder',
  'repeated-key',
  'lfs-pointer',
  'missing-version',
  'unread-config',
  'not-a-model',
  'no-models',
  'triton-backend',
  'triton-short-form',
  'triton-field',
  'triton-syntax',
  'triton-layout',
  'triton-step-version',
  'triton-batch-size',
  'triton-stream-join',
  'triton-output-shape',
] as const

export type WarningCode = (typeof WARNING_CODES)[number]
