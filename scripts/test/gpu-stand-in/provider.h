// What the files of the stand-in ONNX Runtime share. A value on a GPU is a real OrtValue over a device address, which
// the real runtime describes and counts references to, but is never given to run.
#include "stand-in.h"

/** Places in the OrtApi table. */
enum {
  CreateStatus = 0, CreateSession = 7, CreateSessionFromArray = 8, Run = 9, SessionGetInputName = 36,
  SessionGetOutputName = 37, CreateTensorAsOrtValue = 48,
  CreateTensorWithDataAsOrtValue = 49, IsTensor = 50, GetTensorMutableData = 51, CreateMemoryInfo = 68,
  MemoryInfoGetName = 71, MemoryInfoGetId = 72, AllocatorAlloc = 75, GetAllocatorWithDefaultOptions = 78,
  ReleaseStatus = 93, ReleaseSession = 95, ReleaseValue = 96, ReleaseRunOptions = 97, ReleaseSessionOptions = 100,
  CreateAllocator = 131, ReleaseAllocator = 132, RunWithBinding = 133, CreateIoBinding = 134, ReleaseIoBinding = 135,
  BindInput = 136, BindOutput = 137, BindOutputToDevice = 138, GetBoundOutputValues = 140, ClearBoundInputs = 141,
  ClearBoundOutputs = 142, AddRunConfigEntry = 165, AppendTensorRT = 170, CreateTensorRTOptions = 171,
  UpdateTensorRTOptions = 172, ReleaseTensorRTOptions = 174, HasValue = 192, GetTensorMemoryInfo = 194,
  AppendCUDA = 204, CreateCUDAOptions = 205, UpdateCUDAOptions = 206, ReleaseCUDAOptions = 208,
  SessionGetMemoryInfoForInputs = 380, SessionGetMemoryInfoForOutputs = 381,
  GetTensorElementTypeAndShapeDataReference = 414, TABLE_LENGTH = 415,
};

enum { HOST = -1, FLOAT_TYPE = 1, STRING_TYPE = 8 };

typedef struct OrtStatus *Status;
typedef struct OrtValue Value;

extern void *const *realApi;
/** Calls the real runtime. The arguments' own types make the prototype, so each must have the parameter's width. */
#define REAL(name, ...) ((Status (*)(TYPES(__VA_ARGS__)))realApi[name])(__VA_ARGS__)
#define TYPES(...) NINTH(__VA_ARGS__, T8, T7, T6, T5, T4, T3, T2, T1, )(__VA_ARGS__)
#define NINTH(a, b, c, d, e, f, g, h, ninth, ...) ninth
#define T1(a) __typeof__(a)
#define T2(a, ...) T1(a), T1(__VA_ARGS__)
#define T3(a, ...) T1(a), T2(__VA_ARGS__)
#define T4(a, ...) T1(a), T3(__VA_ARGS__)
#define T5(a, ...) T1(a), T4(__VA_ARGS__)
#define T6(a, ...) T1(a), T5(__VA_ARGS__)
#define T7(a, ...) T1(a), T6(__VA_ARGS__)
#define T8(a, ...) T1(a), T7(__VA_ARGS__)
#define TRY(call) do { Status status_ = (call); if (status_) return status_; } while (0)

typedef struct {
  int gpu;
  size_t memoryLimit;
  bool usesGraphs;
} CudaOptions;

/** It begins as an OrtAllocator does. */
typedef struct Arena {
  uint32_t version;
  void *(*allocate)(struct Arena *, size_t);
  void (*free)(struct Arena *, void *);
  void *(*info)(struct Arena *);
  void *laterMembers[8];
  void *memoryInfo;
  CudaOptions options;
  struct Block *blocks;
  size_t usedBytes;
  uint64_t allocationCount;
  /** The session, and each result of CreateAllocator. */
  int ownerCount;
} Arena;

typedef struct {
  void *real;
  CudaOptions options;
  Arena *arena;
  struct Graph *graphs;
  uint64_t lastShapes;
  int callerCount;
} Session;

typedef struct {
  /** The GPU that its memory info names, or HOST. */
  int gpu;
  /** 0 for a value that is no tensor. */
  int type;
  const int64_t *shape;
  size_t rank;
  void *data;
  /** 0 for strings. */
  size_t size;
} Tensor;

Status failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
/** What ONNX Runtime reports when CUDA gives `code`. Null for SUCCESS. */
Status cudaFailure(int code);
int gpuOfMemory(const void *memoryInfo);

/** Keeps `data`, which is from malloc, beside one of the real runtime's objects. */
void attach(const void *object, void *data);
void *attachedTo(const void *object);
/** The caller is to free what this returns. */
void *detach(const void *object);

Arena *newArena(CudaOptions options);
void releaseArena(Arena *arena);
Status newDeviceValue(Arena *arena, Tensor like, Value **value);
void overwriteBlocksAfter(Arena *arena, uint64_t allocationCount);
void releaseGraphs(Session *session);

void overrideAllocators(void **api);
void overrideRuns(void **api);
