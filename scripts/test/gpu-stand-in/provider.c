// The stand-in for ONNX Runtime's GPU build: the real CPU build's table, with what the CUDA provider does replaced.
// This file has the table, the providers' options and sessions.
#include "provider.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>

void *const *realApi;

typedef struct Attachment {
  struct Attachment *next;
  const void *object;
  void *data;
} Attachment;

static Attachment *attachments;
static pthread_mutex_t attachmentLock = PTHREAD_MUTEX_INITIALIZER;

static Attachment **linkTo(const void *object) {
  Attachment **link = &attachments;
  while (*link && (*link)->object != object) link = &(*link)->next;
  return link;
}

void attach(const void *object, void *data) {
  HOLD(attachmentLock);
  Attachment *added = malloc(sizeof *added);
  *added = (Attachment){attachments, object, data};
  attachments = added;
}

void *attachedTo(const void *object) {
  HOLD(attachmentLock);
  Attachment *found = *linkTo(object);
  return found ? found->data : NULL;
}

void *detach(const void *object) {
  HOLD(attachmentLock);
  Attachment **link = linkTo(object), *found = *link;
  if (!found) return NULL;
  void *data = found->data;
  *link = found->next;
  return free(found), data;
}

Status failure(const char *format, ...) {
  enum { ORT_FAIL = 1 };
  char message[512];
  va_list values;
  va_start(values, format);
  vsnprintf(message, sizeof message, format, values);
  va_end(values);
  return REAL(CreateStatus, ORT_FAIL, message);
}

Status cudaFailure(int code) {
  if (code == SUCCESS) return NULL;
  const char *text = code == ILLEGAL_ADDRESS              ? "an illegal memory access was encountered"
                     : code == STREAM_CAPTURE_UNSUPPORTED ? "operation not permitted when stream is capturing"
                                                          : "invalid argument";
  return failure("CUDA failure %d: %s", code, text);
}

int gpuOfMemory(const void *memoryInfo) {
  const char *name;
  int id;
  REAL(MemoryInfoGetName, memoryInfo, &name);
  REAL(MemoryInfoGetId, memoryInfo, &id);
  return strcmp(name, "Cuda") ? HOST : id;
}

static const CudaOptions DEFAULTS = {.memoryLimit = SIZE_MAX};

static Status createOptions(CudaOptions **options) {
  *(*options = malloc(sizeof **options)) = DEFAULTS;
  return NULL;
}

/** As in the real provider, an update starts from the defaults. */
static Status updateCudaOptions(CudaOptions *options, const char **keys, const char **values, size_t count) {
  static const char IGNORED[] =
      " arena_extend_strategy cudnn_conv_algo_search do_copy_in_default_stream cudnn_conv_use_max_workspace"
      " enable_cudnn gpu_device_mem_limit"
      " cudnn_conv1d_pad_to_nc1d tunable_op_enable tunable_op_tuning_enable tunable_op_max_tuning_duration_ms"
      " enable_skip_layer_norm_strict_mode prefer_nhwc use_ep_level_unified_stream use_tf32 fuse_conv_bias "
      "sdpa_kernel ";
  *options = DEFAULTS;
  for (size_t at = 0; at < count; at++) {
    char word[128];
    snprintf(word, sizeof word, " %s ", keys[at]);
    if (!strcmp(keys[at], "device_id")) options->gpu = atoi(values[at]);
    else if (!strcmp(keys[at], "gpu_mem_limit")) options->memoryLimit = strtoull(values[at], NULL, 10);
    else if (!strcmp(keys[at], "enable_cuda_graph"))
      options->usesGraphs = values[at][0] && strchr("1tT", values[at][0]);
    else if (!strstr(IGNORED, word)) return failure("Unknown provider option: \"%s\".", keys[at]);
  }
  if (options->gpu >= 0 && options->gpu < standInGpuCount()) return NULL;
  return failure("Invalid device ID: %d, must be between 0 (inclusive) and %d (exclusive).", options->gpu,
                 standInGpuCount());
}

static Status appendCuda(void *sessionOptions, const CudaOptions *options) {
  free(detach(sessionOptions));
  attach(sessionOptions, memcpy(malloc(sizeof *options), options, sizeof *options));
  return NULL;
}

static Status failToLoadTensorRT(void) {
  return failure(
      "Failed to load library libonnxruntime_providers_tensorrt.so with error: libnvinfer.so.10: "
      "cannot open shared object file: No such file or directory");
}

static void releaseSessionOptions(void *sessionOptions) {
  free(detach(sessionOptions));
  REAL(ReleaseSessionOptions, sessionOptions);
}

/** Looks for a node's `op_type` field as protobuf writes it: the tag, the length and the name. */
static bool hasControlFlow(const void *model, size_t size) {
  return memmem(model, size, "\x22\x02If", 4) || memmem(model, size, "\x22\x04Loop", 6) ||
         memmem(model, size, "\x22\x04Scan", 6);
}

static bool fileHasControlFlow(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  size_t size = lseek(file, 0, SEEK_END);
  void *model = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (model == MAP_FAILED) return false;
  bool found = hasControlFlow(model, size);
  return munmap(model, size), found;
}

/** The model is at `path`, or else in `model`. */
static Status create(void *env, const char *path, const void *model, size_t size, void *sessionOptions, void **real) {
  CudaOptions *options = attachedTo(sessionOptions);
  if (options && options->usesGraphs && (path ? fileHasControlFlow(path) : hasControlFlow(model, size)))
    return failure(
        "This session cannot use the graph capture feature as requested by the user as the model has "
        "control flow nodes which can't be supported by CUDAExecutionProvider");
  if (options) TRY(cudaFailure(standInBeginWork("CreateSession", false)));
  Status status = path ? REAL(CreateSession, env, path, sessionOptions, real)
                       : REAL(CreateSessionFromArray, env, model, size, sessionOptions, real);
  if (options) standInEndWork(false);
  if (status || !options) return status;
  Session *session = malloc(sizeof *session);
  *session = (Session){.real = *real, .options = *options, .arena = newArena(*options)};
  attach(*real, session);
  return NULL;
}

static Status createSession(void *env, const char *path, void *options, void **real) {
  return create(env, path, NULL, 0, options, real);
}

static Status createSessionFromArray(void *env, const void *model, size_t size, void *options, void **real) {
  return create(env, NULL, model, size, options, real);
}

static void releaseSession(void *real) {
  Session *session = detach(real);
  bool isWorking = session && standInBeginWork("ReleaseSession", false) == SUCCESS;
  if (session && session->callerCount > 0) standInViolation(0, "ReleaseSession during a run");
  if (session) releaseGraphs(session), releaseArena(session->arena);
  free(session);
  REAL(ReleaseSession, real);
  if (isWorking) standInEndWork(false);
}

/** A port is on its session's GPU, unless its name begins with HOST_. */
static Status getMemories(int getReal, int getName, void *real, void **memories, size_t count) {
  TRY(REAL(getReal, real, memories, count));
  Session *session = attachedTo(real);
  Arena *allocator;
  REAL(GetAllocatorWithDefaultOptions, &allocator);
  for (size_t at = 0; session && at < count; at++) {
    char *name;
    TRY(REAL(getName, real, at, allocator, &name));
    if (strncmp(name, "HOST_", 5)) memories[at] = session->arena->memoryInfo;
    allocator->free(allocator, name);
  }
  return NULL;
}

static Status getInputMemories(void *real, void **memories, size_t count) {
  return getMemories(SessionGetMemoryInfoForInputs, SessionGetInputName, real, memories, count);
}

static Status getOutputMemories(void *real, void **memories, size_t count) {
  return getMemories(SessionGetMemoryInfoForOutputs, SessionGetOutputName, real, memories, count);
}

typedef struct {
  void *const *(*getApi)(uint32_t version);
  const char *(*getVersionString)(void);
} ApiBase;

static void *api[TABLE_LENGTH];
static ApiBase base;

static void *const *getApi(uint32_t version) { return version <= 24 ? api : NULL; }

static void load(void) {
  char path[4096];
  snprintf(path, sizeof path, "%s/real-onnxruntime", getenv(FOLDER_VARIABLE));
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) fprintf(stderr, "%s\n", dlerror()), abort();
  const ApiBase *real = ((const ApiBase *(*)(void))dlsym(library, "OrtGetApiBase"))();
  base = (ApiBase){getApi, real->getVersionString};
  memcpy(api, realApi = real->getApi(24), sizeof api);
  api[CreateCUDAOptions] = api[CreateTensorRTOptions] = createOptions;
  api[ReleaseCUDAOptions] = api[ReleaseTensorRTOptions] = free;
  api[UpdateTensorRTOptions] = api[AppendTensorRT] = failToLoadTensorRT;
  api[UpdateCUDAOptions] = updateCudaOptions;
  api[AppendCUDA] = appendCuda;
  api[ReleaseSessionOptions] = releaseSessionOptions;
  api[CreateSession] = createSession;
  api[CreateSessionFromArray] = createSessionFromArray;
  api[ReleaseSession] = releaseSession;
  api[SessionGetMemoryInfoForInputs] = getInputMemories;
  api[SessionGetMemoryInfoForOutputs] = getOutputMemories;
  overrideAllocators(api);
  overrideRuns(api);
}

EXPORT const ApiBase *OrtGetApiBase(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  return pthread_once(&once, load), &base;
}
