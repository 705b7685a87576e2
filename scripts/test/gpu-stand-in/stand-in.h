// What the stand-in's C files share. The driver exports the `standIn` functions for the stand-in ONNX Runtime.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define FOLDER_VARIABLE "CONSORT_STAND_IN_FOLDER"

enum { MAX_GPUS = 8, MAX_PROCESSES = 1024, ALIGNMENT = 256 };

/** The values of CUresult. */
enum {
  SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, NO_DEVICE = 100, INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201, PEER_ACCESS_UNSUPPORTED = 217, INVALID_HANDLE = 400, NOT_FOUND = 500, NOT_READY = 600,
  ILLEGAL_ADDRESS = 700, SYSTEM_DRIVER_MISMATCH = 803, STREAM_CAPTURE_UNSUPPORTED = 900,
};

/** In the order of COUNTERS in index.ts. */
typedef enum {
  UPLOADS, UPLOADED_BYTES, DOWNLOADS, DOWNLOADED_BYTES, DEVICE_COPIES, DEVICE_COPIED_BYTES, PAGEABLE_BYTES,
  RUNS, CAPTURES, REPLAYS, PLANS, COUNTER_COUNT,
} Counter;

typedef uint64_t Address;

/** Holds a mutex until the end of the block. */
#define HOLD(mutex) __attribute__((cleanup(unlock))) pthread_mutex_t *held = (pthread_mutex_lock(&mutex), &mutex)
static inline void unlock(pthread_mutex_t **held) { pthread_mutex_unlock(*held); }
static inline long threadId(void) { return syscall(SYS_gettid); }

/** Records a broken rule for the test to see, and returns `code`. */
EXPORT int standInViolation(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
EXPORT int standInGpuCount(void);
EXPORT void standInCount(int gpu, Counter counter, uint64_t amount);
EXPORT void standInSpoil(void);
/** Brackets GPU work that is no driver call. Unless Begin fails, End must follow, and says if the work failed. */
EXPORT int standInBeginWork(const char *what, bool isCapture);
EXPORT int standInEndWork(bool isCapture);

/** Memory of a session's arena, which cannot be exported. */
EXPORT int standInAllocate(int gpu, size_t size, Address *address);
EXPORT void standInFree(Address address);
EXPORT void standInFillWithGarbage(Address address);
/** A kernel's access to a tensor. It waits for no stream. With `host` null, the access is only checked. */
EXPORT int standInAccess(const char *name, int gpu, Address address, void *host, size_t size, bool isWrite);
/** `direction` is UPLOADS or DOWNLOADS. */
EXPORT void standInCountHostCopy(int gpu, Counter direction, const void *host, size_t size);
