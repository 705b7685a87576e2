// Runs one tier of the tests: `quick` for `npm test`, or `slow` for `npm run test:slow`. Arguments go to node-tap, and
// any files among them take the tier's place.
import { spawnSync } from 'node:child_process'
import { existsSync, readdirSync } from 'node:fs'

/** Files that start many servers or processes, drive other programs, or run the real examples. */
const SLOW = [
  /^bench\//,
  /^scripts\/test\/(docs-|downloads|examples|fuzz|generate|gpu-stand-in-suites|manifests|rolling-restart)/,
  /^packages\/backends\/test\/(cuda-install|environment|python-package)\./,
  /^packages\/cli\/test\/(access|add|bench|check|debug-tensors|discretion|doctor|drain|extensions|grpc|help|infer)\./,
  /^packages\/cli\/test\/(log|platforms|processes|remote|saved-files|serve|tracing)\./,
  /^packages\/cli\/test\/install-llama\./,
  /^packages\/console\/test\/console\./,
  /^packages\/hub\/test\/hub-/,
  /^packages\/runtime\/test\/(built-in-(image|rows|tokenizer)|cache|control|control-poll|inner-tensors|.*-streams)\./,
  /^packages\/runtime\/test\/(llama|pytorch|fil|tensorflow|scikit-learn)[.-]/,
  /^packages\/runtime\/test\/(python|scripting|sequence-ensembles|sequences|streams-.*)\./,
  /^packages\/server\/test\/(access|grpc-rollout|grpc-transport|limits|openai-(limits|llama|python)|remote-.*)\./,
  /^packages\/server\/test\/(connections|ensemble-.*|event-stream|grpc-sequences|grpc-stream|triton-client)\./,
]

const [tier, ...args] = process.argv.slice(2)
const folders = ['bench', 'scripts', ...readdirSync('packages').map((name) => `packages/${name}`)]
const files = folders
  .flatMap((folder) => readdirSync(`${folder}/test`).map((name) => `${folder}/test/${name}`))
  .filter((file) => file.endsWith('.test.ts') && !file.endsWith('/gpu.test.ts'))
  .filter((file) => SLOW.some((slow) => slow.test(file)) === (tier === 'slow'))
const tap = ['node_modules/tap/dist/esm/run.mjs', ...args, ...(args.some(existsSync) ? [] : files)]
process.exitCode = spawnSync(process.execPath, tap, { stdio: 'inherit' }).status ?? 1
