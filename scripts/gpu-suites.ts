/** Test files whose ONNX models name no device, and so take a GPU if there is one. */
export const GENERAL_SUITES = [
  ...['onnx', 'onnx-engine', 'padding', 'pipelines', 'ragged', 'sequence-state'].map(
    (name) => `packages/runtime/test/${name}.test.ts`,
  ),
  'scripts/test/examples.test.ts',
]
