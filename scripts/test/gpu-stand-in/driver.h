// What the files of the stand-in driver share. `driverLock` protects all of it but `state`.
#include "stand-in.h"

/** The file `state`, which index.ts makes and reads, and every process maps. */
typedef struct {
  int64_t pid, isSpoiled, allocatedBytes[MAX_GPUS];
} Process;
typedef struct {
  int64_t gpuCount, memoryBytes, version, initResult, failsAllocations, failsExports, processCount;
  int64_t counters[MAX_GPUS][COUNTER_COUNT];
  Process processes[MAX_PROCESSES];
} State;

typedef struct Stream Stream;
/** Only primary contexts exist. */
typedef struct {
  int gpu;
  bool isRetained;
  Stream *legacy;
} Context;

typedef enum { OWN, IMPORTED, ARENA, PINNED } Kind;
typedef struct Allocation {
  struct Allocation *next;
  Kind kind;
  int gpu, openCount;
  Address base;
  size_t size;
  /** A header, then the bytes. */
  uint8_t *mapping;
  /** These two name the file of an OWN or IMPORTED allocation. */
  int64_t pid, serial;
} Allocation;

extern pthread_mutex_t driverLock;
extern State *state;
extern Process *self;
extern Context contexts[MAX_GPUS];
extern __thread Context *current;

/** Starts a driver call: takes the lock, and returns the error of a call that may not be made now. */
#define ENTER(needs) HOLD(driverLock); TRY(enter(__func__, needs))
#define TRY(call) do { int result_ = (call); if (result_) return result_; } while (0)
typedef enum { NEEDS_INIT, NEEDS_CONTEXT } Needs;
int enter(const char *call, Needs needs);
bool isAlive(int64_t pid);

bool isDeviceAddress(Address address);
/** The allocation that holds `address`, or null. */
Allocation *allocationAt(Address address);
/** Finds the device allocation that holds the whole range. */
int findRange(const char *what, Address address, size_t size, Allocation **found);
/** Either end may be on the device. Spoils the context if an end's exporter has gone. */
void transfer(Address to, Address from, size_t size);
void countHostCopy(int gpu, Counter direction, Address host, size_t size);

bool hasPendingCopy(Address address, size_t size, bool countsReads);
void dropPendingCopies(Address address, size_t size);
