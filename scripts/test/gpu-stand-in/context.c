// The stand-in driver's devices and contexts, its sticky error, and the state that it shares with the test.
#include "driver.h"
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>

enum { MAX_PUSHED = 32, INIT_CRASHES = -1 };

pthread_mutex_t driverLock = PTHREAD_MUTEX_INITIALIZER;
State *state;
Process *self;
Context contexts[MAX_GPUS];
__thread Context *current;

static __thread Context *pushed[MAX_PUSHED];
static __thread int pushedCount;
static bool isInitialized, isCaptureBroken;
static long capturingThread;
static int workInProgress;

static int openInFolder(const char *name, int flags) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", getenv(FOLDER_VARIABLE), name);
  return open(path, flags | O_CLOEXEC);
}

__attribute__((constructor)) static void attach(void) {
  int file = getenv(FOLDER_VARIABLE) ? openInFolder("state", O_RDWR) : -1;
  if (file < 0) {
    fputs("the stand-in driver needs the variables that index.ts gives\n", stderr);
    _exit(1);
  }
  state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  int64_t index = __atomic_fetch_add(&state->processCount, 1, __ATOMIC_SEQ_CST);
  if (index >= MAX_PROCESSES) _exit(standInViolation(1, "more than %d processes loaded the driver", MAX_PROCESSES));
  self = &state->processes[index];
  self->pid = getpid();
  for (int gpu = 0; gpu < MAX_GPUS; gpu++) contexts[gpu].gpu = gpu;
}

/** A process that nobody has waited for yet is dead too. */
bool isAlive(int64_t pid) {
  char path[64], stat[256] = "";
  snprintf(path, sizeof path, "/proc/%ld/stat", (long)pid);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  char *nameEnd = read(file, stat, sizeof stat - 1) > 0 ? strrchr(stat, ')') : NULL;
  close(file);
  return nameEnd && nameEnd[2] != 'Z' && nameEnd[2] != 'X';
}

int standInViolation(int code, const char *format, ...) {
  char text[512];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  va_end(values);
  int file = openInFolder("violations", O_WRONLY | O_APPEND);
  dprintf(file, "process %d: %s\n", getpid(), text);
  close(file);
  return code;
}

int standInGpuCount(void) { return state->gpuCount; }
void standInSpoil(void) { self->isSpoiled = true; }
void standInCount(int gpu, Counter counter, uint64_t amount) {
  __atomic_fetch_add(&state->counters[gpu][counter], amount, __ATOMIC_SEQ_CST);
}

static int checkNoCapture(const char *what) {
  if (!capturingThread || capturingThread == threadId()) return SUCCESS;
  isCaptureBroken = true;
  return standInViolation(STREAM_CAPTURE_UNSUPPORTED, "%s while another thread captures a graph", what);
}

int enter(const char *call, Needs needs) {
  if (!isInitialized) return standInViolation(NOT_INITIALIZED, "%s before cuInit", call);
  if (self->pid != getpid()) return standInViolation(NOT_INITIALIZED, "%s in a forked process", call);
  TRY(checkNoCapture(call));
  if (needs == NEEDS_INIT) return SUCCESS;
  if (!current) return standInViolation(INVALID_CONTEXT, "%s on a thread with no current context", call);
  return self->isSpoiled ? ILLEGAL_ADDRESS : SUCCESS;
}

int standInBeginWork(const char *what, bool isCapture) {
  HOLD(driverLock);
  TRY(checkNoCapture(what));
  if (self->isSpoiled) return ILLEGAL_ADDRESS;
  if (isCapture && workInProgress > 0)
    return standInViolation(STREAM_CAPTURE_UNSUPPORTED, "a graph is captured while another thread uses a GPU");
  if (isCapture) capturingThread = threadId(), isCaptureBroken = false;
  workInProgress++;
  return SUCCESS;
}

int standInEndWork(bool isCapture) {
  HOLD(driverLock);
  workInProgress--;
  if (isCapture) capturingThread = 0;
  if (self->isSpoiled) return ILLEGAL_ADDRESS;
  return isCapture && isCaptureBroken ? STREAM_CAPTURE_UNSUPPORTED : SUCCESS;
}

EXPORT int cuInit(unsigned flags) {
  HOLD(driverLock);
  if (state->initResult == INIT_CRASHES) raise(SIGKILL);
  if (flags) return standInViolation(INVALID_VALUE, "cuInit with flags");
  TRY(checkNoCapture(__func__));
  isInitialized = state->initResult == SUCCESS;
  return state->initResult;
}

EXPORT int cuDriverGetVersion(int *version) { return *version = state->version, SUCCESS; }

EXPORT int cuGetErrorName(int code, const char **name) {
#define NAME(error) \
  case error: return *name = "CUDA_ERROR_" #error, SUCCESS;
  switch (code) {
    case SUCCESS:
      return *name = "CUDA_SUCCESS", SUCCESS;
      NAME(INVALID_VALUE)
      NAME(OUT_OF_MEMORY)
      NAME(NOT_INITIALIZED)
      NAME(NO_DEVICE)
      NAME(INVALID_DEVICE)
      NAME(INVALID_CONTEXT)
      NAME(PEER_ACCESS_UNSUPPORTED)
      NAME(INVALID_HANDLE)
      NAME(NOT_FOUND)
      NAME(NOT_READY)
      NAME(ILLEGAL_ADDRESS)
      NAME(SYSTEM_DRIVER_MISMATCH)
      NAME(STREAM_CAPTURE_UNSUPPORTED)
    default: return *name = NULL, INVALID_VALUE;
  }
}

static int checkDevice(int device) { return device >= 0 && device < state->gpuCount ? SUCCESS : INVALID_DEVICE; }

static int checkContext(const char *call, Context *context) {
  for (int gpu = 0; gpu < state->gpuCount; gpu++)
    if (context == &contexts[gpu] && context->isRetained) return SUCCESS;
  return standInViolation(INVALID_CONTEXT, "%s with something that is no context", call);
}

EXPORT int cuDeviceGetCount(int *count) {
  ENTER(NEEDS_INIT);
  return *count = state->gpuCount, SUCCESS;
}

EXPORT int cuDeviceGet(int *device, int ordinal) {
  ENTER(NEEDS_INIT);
  TRY(checkDevice(ordinal));
  return *device = ordinal, SUCCESS;
}

EXPORT int cuDeviceGetUuid(char *uuid, int device) {
  ENTER(NEEDS_INIT);
  TRY(checkDevice(device));
  return memset(uuid, 0xa0 + device, 16), SUCCESS;
}

EXPORT int cuDevicePrimaryCtxRetain(Context **context, int device) {
  ENTER(NEEDS_INIT);
  TRY(checkDevice(device));
  if (self->isSpoiled) return ILLEGAL_ADDRESS;
  contexts[device].isRetained = true;
  return *context = &contexts[device], SUCCESS;
}

EXPORT int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *isActive) {
  ENTER(NEEDS_INIT);
  TRY(checkDevice(device));
  return *flags = 0, *isActive = contexts[device].isRetained, SUCCESS;
}

EXPORT int cuCtxGetCurrent(Context **context) {
  ENTER(NEEDS_INIT);
  return *context = current, SUCCESS;
}

static void pop(void) { current = pushedCount > 0 ? pushed[--pushedCount] : NULL; }

EXPORT int cuCtxSetCurrent(Context *context) {
  ENTER(NEEDS_INIT);
  if (!context) return pop(), SUCCESS;
  TRY(checkContext(__func__, context));
  return current = context, SUCCESS;
}

EXPORT int cuCtxPushCurrent_v2(Context *context) {
  ENTER(NEEDS_INIT);
  TRY(checkContext(__func__, context));
  if (pushedCount == MAX_PUSHED) return standInViolation(INVALID_VALUE, "contexts are pushed and never popped");
  pushed[pushedCount++] = current;
  return current = context, SUCCESS;
}

EXPORT int cuCtxPopCurrent_v2(Context **context) {
  ENTER(NEEDS_INIT);
  if (!current) return standInViolation(INVALID_CONTEXT, "%s on a thread with no current context", __func__);
  if (context) *context = current;
  return pop(), SUCCESS;
}
