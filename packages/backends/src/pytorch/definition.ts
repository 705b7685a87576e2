import { LoadProblem } from '../problem.ts'
import { defineAdapter } from '../python/based.ts'
import { checkConfig, PYTHON_RUNTIME } from './config.ts'

const FILES = ['model.pt', 'model.pt2']

/**
 * OpenMP's threads spin for up to 200 ms after their work. About a millisecond bridges the gap between two operators,
 * and then leaves the cores to other models. The first is read by LLVM's and Intel's library, and the second by GNU's.
 */
const BRIEF_SPIN = { KMP_BLOCKTIME: '1', GOMP_SPINCOUNT: '30000' }

export const PYTORCH = defineAdapter({
  name: 'pytorch',
  platform: 'pytorch_libtorch',
  files: FILES,
  runtimes: [PYTHON_RUNTIME],
  packages: [{ module: 'torch', package: 'torch' }],
  takesGpuTensors: ({ device }) => device.kind === 'gpu',
  check: checkConfig,

  filesFor({ source: { message } }) {
    if (message.runtime === PYTHON_RUNTIME) return ['model.py', ...FILES]
    // A lone model.py is found too, so that `inspect` can say what its config lacks.
    return message.platform === 'torch_aoti' ? ['model.pt2'] : [...FILES, 'model.py']
  },

  environment: (threads, { mayUseCpu }) => ({
    // MKL and OpenBLAS follow this too.
    OMP_NUM_THREADS: String(threads),
    ...(!process.env.OMP_WAIT_POLICY && BRIEF_SPIN),
    CONSORT_MAY_USE_CPU: mayUseCpu ? '1' : '',
  }),

  async inspect({ draft, path }) {
    if (!path.endsWith('.py') || draft.source.message.runtime === PYTHON_RUNTIME) return {}
    const fix = 'add `runtime: "model.py"` if it holds an nn.Module, or else use `backend: "python"`'
    throw new LoadProblem(`${path} is Python, but the config names no Python runtime`, draft.backendField, fix)
  },
})
