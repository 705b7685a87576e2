import t from 'tap'
import { needingMemory } from '../src/onnx/gpu-workspace.ts'

t.test("each of CUDA's libraries has its own words for a full GPU, and all make a request UNAVAILABLE", async (t) => {
  const fail = (message) => () =>
    needingMemory(() => {
      throw new Error(message)
    })
  for (const message of [
    'CUDA failure 2: out of memory',
    'CUBLAS failure 3: CUBLAS_STATUS_ALLOC_FAILED',
    'CUDNN failure 4004: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED',
  ]) {
    t.throws(fail(message), { code: 'UNAVAILABLE' })
  }
  t.throws(fail('CUDNN_STATUS_BAD_PARAM'), { message: /^CUDNN_STATUS_BAD_PARAM$/ })
})
