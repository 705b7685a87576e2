// A GPU session's allocator. Each block is an allocation of its own, so that a use after free or out of bounds shows.
#include "provider.h"

typedef struct Block {
  struct Block *next;
  Address address;
  size_t size;
  uint64_t number;
  /** A value's block lives as long as the value. The others go with the arena's last owner. */
  bool belongsToValue;
} Block;

static pthread_mutex_t arenaLock = PTHREAD_MUTEX_INITIALIZER;
/** Why this thread's last allocation for a value failed: an OrtAllocator can only return null. */
static __thread Status valueFailure;

static Status addBlock(Arena *arena, size_t size, bool belongsToValue, void **data) {
  HOLD(arenaLock);
  size_t available = arena->options.memoryLimit - arena->usedBytes;
  if (size > available)
    return failure("Available memory of %zu is smaller than requested bytes of %zu", available, size);
  Address address;
  if (standInAllocate(arena->options.gpu, size, &address))
    return failure("Failed to allocate memory for requested buffer of size %zu", size);
  Block *block = malloc(sizeof *block);
  *block = (Block){arena->blocks, address, size, ++arena->allocationCount, belongsToValue};
  arena->blocks = block;
  arena->usedBytes += size;
  return *data = (void *)address, NULL;
}

/** Any allocation may have to extend the real arena, which is a CUDA call. */
static Status allocate(Arena *arena, size_t size, bool belongsToValue, void **data) {
  *data = NULL;
  if (size == 0) return NULL;
  TRY(cudaFailure(standInBeginWork("an allocation", false)));
  Status status = addBlock(arena, size, belongsToValue, data);
  return standInEndWork(false), status;
}

static void removeBlock(Arena *arena, Block **link) {
  Block *block = *link;
  standInFree(block->address);
  arena->usedBytes -= block->size;
  *link = block->next;
  free(block);
}

static void *allocateForValue(Arena *arena, size_t size) {
  void *data;
  return valueFailure = allocate(arena, size, true, &data), data;
}

static void freeBlock(Arena *arena, void *data) {
  HOLD(arenaLock);
  Block **link = &arena->blocks;
  while (*link && (*link)->address != (Address)data) link = &(*link)->next;
  if (*link) removeBlock(arena, link);
  else if (data) standInViolation(0, "AllocatorFree of an address that is not one of the allocator's live blocks");
}

static void *infoOf(Arena *arena) { return arena->memoryInfo; }

/** The struct is never freed, since values may outlive its owners. */
Arena *newArena(CudaOptions options) {
  enum { ARENA_ALLOCATOR = 1, DEFAULT_MEMORY = 0 };
  Arena *arena = malloc(sizeof *arena);
  *arena = (Arena){1, allocateForValue, freeBlock, infoOf, .options = options, .ownerCount = 1};
  if (REAL(CreateMemoryInfo, "Cuda", ARENA_ALLOCATOR, options.gpu, DEFAULT_MEMORY, &arena->memoryInfo)) abort();
  return arena;
}

void releaseArena(Arena *arena) {
  HOLD(arenaLock);
  if (--arena->ownerCount > 0) return;
  if (arena->ownerCount < 0) standInViolation(0, "an allocator is released twice");
  for (Block **link = &arena->blocks; *link;)
    if ((*link)->belongsToValue) link = &(*link)->next;
    else removeBlock(arena, link);
}

void overwriteBlocksAfter(Arena *arena, uint64_t allocationCount) {
  HOLD(arenaLock);
  for (Block *each = arena->blocks; each && each->number > allocationCount; each = each->next)
    standInFillWithGarbage(each->address);
}

static bool isArena(Arena *allocator) { return allocator && allocator->allocate == allocateForValue; }

static Status createTensor(Arena *allocator, const int64_t *shape, size_t rank, int type, Value **value) {
  valueFailure = NULL;
  Status status = REAL(CreateTensorAsOrtValue, allocator, shape, rank, type, value);
  if (!valueFailure) return status;
  if (status) REAL(ReleaseStatus, status);
  else REAL(ReleaseValue, *value);
  return *value = NULL, valueFailure;
}

Status newDeviceValue(Arena *arena, Tensor like, Value **value) {
  return createTensor(arena, like.shape, like.rank, like.type, value);
}

static Status createAllocator(void *real, const void *memoryInfo, void **allocator) {
  Session *session = attachedTo(real);
  if (!session || gpuOfMemory(memoryInfo) != session->options.gpu)
    return REAL(CreateAllocator, real, memoryInfo, allocator);
  HOLD(arenaLock);
  session->arena->ownerCount++;
  return *allocator = session->arena, NULL;
}

static void releaseAllocator(Arena *allocator) {
  if (isArena(allocator)) releaseArena(allocator);
  else REAL(ReleaseAllocator, allocator);
}

static Status allocatorAlloc(Arena *allocator, size_t size, void **data) {
  if (!isArena(allocator)) return REAL(AllocatorAlloc, allocator, size, data);
  if (allocator->ownerCount <= 0)
    return cudaFailure(standInViolation(INVALID_VALUE, "AllocatorAlloc on a released allocator"));
  return allocate(allocator, size, false, data);
}

void overrideAllocators(void **api) {
  api[CreateAllocator] = createAllocator;
  api[ReleaseAllocator] = releaseAllocator;
  api[AllocatorAlloc] = allocatorAlloc;
  api[CreateTensorAsOrtValue] = createTensor;
}
