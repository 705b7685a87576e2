// A stand-in for NVIDIA's driver library. It lists GPUs, and can compute nothing.
import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { repository } from '../../runtime/test/support.ts'

const SOURCE = `
#include <signal.h>
#include <string.h>
int cuInit(unsigned flags) { return INIT; }
int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
int cuDeviceGetCount(int *count) { *count = COUNT; return 0; }
int cuDeviceGet(int *device, int id) { *device = id + 0xa0; return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, device, 16); return 0; }
int cuGetErrorName(int code, const char **name) {
  *name = code == 803 ? "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH" : 0;
  return !*name;
}`

export const uuidOf = (id) => `GPU-${[4, 2, 2, 2, 6].map((bytes) => `a${id}`.repeat(bytes)).join('-')}`

/** Gives the variables with which a process finds it, and no CUDA install. `init` is what cuInit returns, in C. */
export function standInDriver(t, { count = 1, init = '0', version = 13000 } = {}) {
  const folder = repository(t)
  const macros = [`-DCOUNT=${count}`, `-DINIT=${init}`, `-DVERSION=${version}`]
  execFileSync('cc', ['-shared', '-fPIC', ...macros, '-o', join(folder, 'libcuda.so.1'), '-xc', '-'], { input: SOURCE })
  return { LD_LIBRARY_PATH: folder, CUDA_VISIBLE_DEVICES: undefined, CONSORT_CUDA_DIR: folder }
}

/** Sets variables of this process until the test ends. */
export function setEnv(t, variables) {
  const apply = (name, value) =>
    value === undefined ? Reflect.deleteProperty(process.env, name) : (process.env[name] = value)
  for (const [name, value] of Object.entries(variables)) {
    const before = process.env[name]
    t.teardown(() => void apply(name, before))
    apply(name, value)
  }
}
