import type { Target } from '../target.ts'
import { events, response } from './client.ts'
import { configJson, configText } from './config.ts'
import { npy, onnxHeader } from './files.ts'
import { grpcFrames, grpcInfer, grpcOthers } from './grpc.ts'
import { generate, infer, raw } from './http.ts'
import { pythonChannel } from './python-channel.ts'
import { strings } from './strings.ts'

export const TARGETS: Readonly<Record<string, Target>> = {
  infer,
  raw,
  generate,
  strings,
  'grpc-frames': grpcFrames,
  'grpc-infer': grpcInfer,
  'grpc-others': grpcOthers,
  'config-text': configText,
  'config-json': configJson,
  'python-channel': pythonChannel,
  response,
  events,
  npy,
  'onnx-header': onnxHeader,
}
