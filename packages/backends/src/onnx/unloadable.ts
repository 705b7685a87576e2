import { messageOf } from '@consort/tensor'

const PLATFORM = `${process.platform}/${process.arch}`
const ELSEWHERE = 'run Consort in a Linux container, or the model in a Python step'
const GLIBC = 'use a system with glibc 2.28 or later (Alpine has none)'

/** What each of its builds needs of the system. */
const NEEDS: Record<string, string> = {
  'linux/x64': GLIBC,
  'linux/arm64': GLIBC,
  'darwin/arm64': 'update macOS',
}

/** What to do when ONNX Runtime's library does not load. */
export function onnxRuntimeFix(platform = PLATFORM): string {
  if (platform in NEEDS) return `install Consort again on this machine; if that is not enough, ${NEEDS[platform]}`
  return platform === 'darwin/x64' ? `on Apple silicon use Node for arm64; otherwise ${ELSEWHERE}` : ELSEWHERE
}

export function explainUnloadable(error: unknown, platform = PLATFORM): string {
  const [cause] = messageOf(error).split('\n')
  const problem = platform in NEEDS ? `cannot be loaded on ${platform} (${cause})` : `has no build for ${platform}`
  return `ONNX Runtime ${problem}: ${onnxRuntimeFix(platform)}`
}
