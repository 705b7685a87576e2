// Triton's flags that can be ignored without changing an answer or lowering a guard.
import { Option } from 'commander'
import { boolean, decimal, nonEmpty, shaped } from '../values.ts'
import type { FlagGroup } from './group.ts'

const count = shaped(/^\d+$/, 'a whole number')
const sizeOnGpu = shaped(/^\d+:\d+$/, 'GPU:BYTES')

/** By the reason why they do nothing here, each with the syntax of its value. */
export const IGNORED: Record<string, Record<string, (text: string) => unknown>> = {
  'one thread serves every port': { 'http-thread-count': count, 'grpc-infer-thread-count': count },
  'pings are never limited': {
    'grpc-keepalive-permit-without-calls': boolean,
    'grpc-http2-max-pings-without-data': count,
    'grpc-http2-min-recv-ping-interval-without-data': count,
    'grpc-http2-max-ping-strikes': count,
  },
  'gRPC messages are not pooled': { 'grpc-infer-allocation-pool-size': count, 'grpc-max-response-pool-size': count },
  '--memory-budget and --gpu-memory-budget size the memory for tensors': {
    'pinned-memory-pool-byte-size': count,
    'cuda-memory-pool-byte-size': sizeOnGpu,
    'cuda-virtual-address-size': sizeOnGpu,
    'buffer-manager-thread-count': count,
    'enable-peer-access': boolean,
  },
  'the response cache is built in': { 'cache-directory': nonEmpty },
  'the checksum agent is built in, and a model that names another is refused': { 'repoagent-directory': nonEmpty },
  'repositories share one set of names, and a name that is in two is an error': { 'model-namespacing': boolean },
  'GPUs are chosen with --gpus': { 'min-supported-compute-capability': decimal },
  'workers are not pinned to cores; start the server under numactl or taskset': {
    'host-policy': shaped(/^[^,]+,[^=]+=.+$/, 'POLICY,KEY=VALUE'),
  },
  'the rate limiter is off': { 'rate-limit-resource': shaped(/^[^:]+:\d+(:\d+)?$/, 'NAME:COUNT or NAME:COUNT:GPU') },
  'there is no SageMaker port': {
    'sagemaker-port': count,
    'sagemaker-safe-port-range': shaped(/^\d+-\d+$/, 'FIRST-LAST'),
    'sagemaker-thread-count': count,
  },
  'there is no Vertex AI port': {
    'vertex-ai-port': count,
    'vertex-ai-thread-count': count,
    'vertex-ai-default-model': nonEmpty,
  },
}

/** For this one, it is `false` that asks for what Consort lacks. */
const IS_ALWAYS_ON = 'grpc-keepalive-permit-without-calls'

export const ignoredFlags: FlagGroup<object> = {
  title: 'Ignored',
  declare(command) {
    for (const [name, parse] of Object.values(IGNORED).flatMap((flags) => Object.entries(flags))) {
      command.addOption(new Option(`--${name} <value>`).argParser(parse).hideHelp())
    }
  },
  warnings: (given) =>
    Object.entries(IGNORED).flatMap(([reason, flags]) =>
      Object.keys(flags).flatMap((name) => {
        const value: unknown = Reflect.get(given, new Option(`--${name}`).attributeName())
        const isSoAlready = value === (name === IS_ALWAYS_ON)
        return value === undefined || isSoAlready ? [] : `--${name} has no effect: ${reason}`
      }),
    ),
}
