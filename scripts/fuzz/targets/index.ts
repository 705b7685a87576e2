import type { Target } from '../target.ts'
import { events, response } from './client.ts'
import { configJson, configText } from './config.ts'
import { npy, onnxHeader } from './files.ts'
import { grpcFrames, grpcInfer, grpcOthers } from './grpc.ts'
import { generate, infer, raw } from './http.ts'
import { openai } from './openai.ts'
import { strings } from './strings.ts'
import { pythonWorker, threadWorker, workerFrames } from './worker-protocol.ts'

export const TARGETS: Readonly<Record<string, Target>> = {
  infer,
  raw,
  generate,
  openai,
  strings,
  'grpc-frames': grpcFrames,
  'grpc-infer': grpcInfer,
  'grpc-others': grpcOthers,
  'config-text': configText,
  'config-json': configJson,
  'worker-frames': workerFrames,
  'python-worker': pythonWorker,
  'thread-worker': threadWorker,
  response,
  events,
  npy,
  'onnx-header': onnxHeader,
}
